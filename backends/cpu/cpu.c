/* Makes a stage's kernel: the roles of its operands, and the sizes of its blocks and scratch. */
#include "backends/cpu/cpu.h"

#include <stdio.h>

#include "backends/cpu/nest.h"
#include "backends/cpu/promotion.h"
#include "backends/cpu/tables.h"

enum {
  LARGEST_BLOCK = 8192,
  /* Enough to cover the latency of memory, and little enough to wait in the L1 cache. */
  BYTES_ON_THEIR_WAY = 8 << 10,
  /* Out of cache, small blocks keep loads, arithmetic and stores going at the same time. Each step
     has a cost of its own, so there is this much for each, up to a point. */
  STREAMING_BYTES_PER_STEP = 1024,
  MOST_STREAMING_BYTES = 4096,
  SHORT_ROWS_BYTES = 8192, /* of a fold, which needs many to fill its vectors */
  TILE_ROW_BYTES = 4096
};

static size_t reserve(size_t *used, int64_t bytes) {
  const size_t start = *used;
  *used += (size_t)round_up(bytes, CACHE_LINE);
  return start;
}

/* Returns the bytes that the tables take, and points `scratch` at them unless it is null. */
static size_t lay_out_tables(const CpuKernel *kernel, Scratch *scratch) {
  const int64_t width = kernel->stage->access_count + 1;
  size_t used = 0;
  reserve(&used, sizeof(Scratch));
  const size_t cursors = reserve(&used, cursor_table_bytes(kernel));
  const size_t feeds = reserve(&used, width * (int64_t)sizeof(Feed));
  const size_t planes = reserve(&used, width * (int64_t)sizeof(Plane));
  const size_t lists = reserve(&used, 2 * width * (int64_t)sizeof(int));
  char *start = (char *)scratch;
  if (scratch)
    *scratch = (Scratch){(Cursor *)(start + cursors),
                         (Feed *)(start + feeds),
                         (Plane *)(start + planes),
                         (int *)(start + lists),
                         (int *)(start + lists) + width,
                         (Hint *)((Cursor *)(start + cursors) + kernel->steps.cursor_count)};
  return used;
}

static void set_up_scratch(const CpuKernel *kernel, Scratch *scratch) {
  lay_out_tables(kernel, scratch);
  for (int i = 0; i < kernel->stage->access_count; i++) scratch->feeds[i].held.count = 0;
  for (int i = 0; i < kernel->steps.cursor_count; i++) {
    const Place *place = &kernel->steps.places[i];
    scratch->cursors[i] =
        place->constant ? (Cursor){(char *)place->constant, 0}
                        : (Cursor){(char *)scratch + kernel->slots[i], (size_t)place->size * GROUP};
  }
}

static Outcome run_window(Kernel *base, Work *work, void *scratch, bool fresh, Error *) {
  CpuKernel *kernel = (CpuKernel *)base;
  if (fresh) set_up_scratch(kernel, scratch);
  if (!work->walk.collapsed) {
    walk_collapse(&work->walk);
    if (!stage_extracts(kernel->stage)) walk_enlarge_slices(&work->walk);
  }
  if (kernel->promotion && work->is_first) promotion_advance(kernel, &work->walk);
  const int64_t done = nest_run(kernel, scratch, work);
  const bool sound =
      done == work->walk.counts[work->walk.rank - 1] || run_slices(kernel, scratch, work, done);
  if (kernel->streams) kernel->loops->finish_streaming();
  return sound ? OUTCOME_DONE : OUTCOME_FAULT;
}

static void assign_roles(CpuKernel *kernel, const Tuning *tuning) {
  const Stage *stage = kernel->stage;
  kernel->may_repeat = kernel->stores_only_elements = true;
  kernel->may_only_move = stage->store_count == 1 && stage->stores->kind == STORE_ELEMENTS &&
                          stage->fault == NO_INSTRUCTION &&
                          (kernel->steps.step_count == 0 ||
                           (kernel->steps.step_count == 1 && kernel->steps.takes_records));
  kernel->may_only_fold = stage->store_count == 1 && stage->stores->kind == STORE_FOLD &&
                          stage->fault == NO_INSTRUCTION && kernel->steps.step_count == 0;
  kernel->ports[stage->access_count].role = ROLE_OTHER;
  for (int i = 0; i < stage->access_count; i++) {
    const Array *array = stage->accesses[i].array;
    kernel->ports[i] =
        (Port){ROLE_OTHER, stage->accesses[i].size, SPACING_DENSE, tuning->beyond_cache[i],
               array && array->role == ARRAY_CONSTANT && !tuning->conflicting};
  }
  for (int i = 0; i < stage->instruction_count; i++) {
    const Instruction *load = &stage->instructions[i];
    if (load->kind == INSTRUCTION_LOAD && load->needed)
      kernel->ports[load->access].role =
          stage->accesses[load->access].array ? ROLE_LOAD : ROLE_INDEX;
  }
  for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
    if (store->kind == STORE_ELEMENTS) kernel->ports[store->access].role = ROLE_STORE;
    kernel->stores_only_elements &= store->kind == STORE_ELEMENTS;
    kernel->may_repeat &= kernel->stores_only_elements && !store->in_place;
    kernel->streams |= is_streamed_store(&kernel->ports[store->access]);
  }
}

static void choose_prefetches(CpuKernel *kernel, Arena *arena) {
  int64_t bytes = 0;
  for (int i = 0; i < kernel->stage->load_count; i++)
    if (kernel->ports[i].beyond_cache && kernel->ports[i].role == ROLE_LOAD) {
      const Access *accesses = kernel->stage->accesses;
      const int count = kernel->prefetched_count;
      /* The loads of a stencil ask for the same bytes. */
      if (!count || accesses[kernel->prefetched[count - 1]].array != accesses[i].array)
        bytes += accesses[i].size;
      *ARENA_PUSH(arena, kernel->prefetched, kernel->prefetched_count) = i;
    }
  kernel->lookahead = round_up(BYTES_ON_THEIR_WAY / max64(bytes, 1), GROUP) + GROUP;
}

static int64_t block_within(int64_t elements, const Stage *stage) {
  elements =
      clamp64(elements, GROUP, max64(min64(LARGEST_BLOCK, 2 * shape_count(&stage->space)), GROUP));
  return INT64_C(1) << (bit_length((uint64_t)elements) - 1);
}

static bool folds_short_rows(const Stage *stage, const Tuning *tuning) {
  int level = stage->space.rank - 1;
  while (level > 0 && tuning->window->dims[tuning->order[level]] == 1) level--;
  return level > 0 && tuning->order[level] == stage->fold_axis && stage->fold_chunk < GROUP;
}

/* The slots and a block of each operand should about fit the L1 cache: not all are in use at once.
 * What comes from memory or goes there takes twice the room. */
static void choose_blocks(CpuKernel *kernel, const Tuning *tuning) {
  const Stage *stage = kernel->stage;
  int64_t operands = 1, slots = 0, streamed = 0, widest_stream = 0;
  for (int i = 0; i < kernel->steps.cursor_count; i++) {
    const Place *place = &kernel->steps.places[i];
    if (!place->constant) *(i < stage->access_count ? &operands : &slots) += place->size;
    if (i < stage->access_count && kernel->ports[i].beyond_cache)
      streamed += place->size, widest_stream = max64(widest_stream, place->size);
  }
  int64_t block = tuning->l1_bytes * 5 / 4 / (operands + slots + streamed);
  const int64_t streamed_bytes =
      folds_short_rows(stage, tuning)
          ? SHORT_ROWS_BYTES
          : clamp64((int64_t)kernel->steps.step_count * STREAMING_BYTES_PER_STEP,
                    STREAMING_BYTES_PER_STEP, MOST_STREAMING_BYTES);
  if (widest_stream) block = min64(block, streamed_bytes / widest_stream);
  Tier *tier = &kernel->interpreter;
  tier->block = block_within(block, stage);
  tier->prefetches = widest_stream > 0;
  tier->leaves_fault = stage->fault != NO_INSTRUCTION;
  tier->keeps_nothing = tier->step_count == 1 && tier->steps->kind == STEP_INSTRUCTION &&
                        !tier->prefetches && !tier->leaves_fault;
  kernel->long_block =
      block_within(max64(block, tuning->compile ? tuning->l1_bytes / operands : 0), stage);
}

static bool may_run_across(const Stage *stage, const Access *access) {
  bool near = false, far = false;
  for (int axis = 0; axis < stage->space.rank; axis++) {
    const int64_t stride = abs64(access->strides[axis]);
    near |= stride == access->size && stage->space.dims[axis] >= FEWEST_TILE_ROWS;
    far |= stride >= CACHE_LINE;
  }
  return near && far && !stage_extracts(stage);
}

static void lay_out_scratch(CpuKernel *kernel, const Tuning *tuning) {
  const Stage *stage = kernel->stage;
  size_t used = lay_out_tables(kernel, nullptr);
  int64_t widest = 1;
  /* Spaced so that the parts in use do not compete for the same sets of the cache. */
  const int64_t block = kernel->interpreter.block,
                slot_elements = kernel->long_block + (block < kernel->long_block ? block : 0);
  const int64_t repeats = stage->space.rank > 1 ? 2 * kernel->long_block + GROUP : 0; /* of a row */
  for (int i = 0; i < kernel->steps.cursor_count; i++) {
    const Place *place = &kernel->steps.places[i];
    const bool is_load = i < stage->load_count;
    const int64_t more = !is_load                                    ? 0
                         : stage->accesses[i].gather_axis == NO_AXIS ? repeats
                                                                     : TABLE_ENTRIES;
    if (!place->constant)
      kernel->slots[i] = reserve(&used, (slot_elements + more) * place->size + CACHE_LINE);
    widest = max64(widest, place->size);
  }
  kernel->spare = reserve(&used, kernel->long_block * (1 + widest));
  if (folds_short_rows(stage, tuning)) kernel->turned = reserve(&used, TURNED_BYTES);
  kernel->tile_cols = round_up(TILE_ROW_BYTES / widest, GROUP);
  for (int i = 0; i < stage->load_count && tuning->conflicting; i++)
    if (kernel->ports[i].role == ROLE_LOAD && may_run_across(stage, &stage->accesses[i]))
      kernel->ports[i].tile =
          reserve(&used, TILE_ROWS * (kernel->tile_cols * kernel->ports[i].size + CACHE_LINE));
  kernel->base.scratch_bytes = used;
}

static void release(Kernel *kernel) {
  promotion_release((CpuKernel *)kernel);
}

static Kernel *prepare(Arena *arena, const Stage *stage, const Tuning *tuning) {
  CpuKernel *kernel = ARENA_NEW(arena, CpuKernel, 1);
  stage = tabulate(arena, stage, loops_for_this_cpu());
  *kernel = (CpuKernel){{run_window, release}, stage, loops_for_this_cpu()};
  steps_build(&kernel->steps, arena, stage, kernel->loops);
  kernel->ports = ARENA_NEW(arena, Port, stage->access_count + 1);
  kernel->slots = ARENA_NEW(arena, size_t, kernel->steps.cursor_count);
  kernel->interpreter = (Tier){kernel->steps.with_idioms, kernel->steps.count_with_idioms};
  assign_roles(kernel, tuning);
  choose_prefetches(kernel, arena);
  choose_blocks(kernel, tuning);
  lay_out_scratch(kernel, tuning);
  nest_plan(kernel, arena, tuning);
  kernel->tier = &kernel->interpreter;
  promotion_prepare(kernel, arena, tuning);
  return &kernel->base;
}

static bool probe(Label *detail) {
  snprintf(detail->text, sizeof detail->text, "%s vector loops",
           loops_for_this_cpu()->instruction_set);
  return true;
}

const Backend cpu_backend = {probe, prepare};
