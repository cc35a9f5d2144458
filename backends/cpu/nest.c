#include "backends/cpu/nest.h"

#include <limits.h>

#include "backends/cpu/c_source.h"

enum {
  NARROWEST_VECTOR = 32, /* bytes; blocks that wrap are quicker than less */
  SHORTEST_SPAN = 8,
  SHORTEST_FOLDED_ROW = 32,  /* the interpreter turns shorter ones into columns as quickly */
  ALIGNED_ROW = 8 * GROUP,   /* from this length, one more group is little to pay for alignment */
  STREAMED_ROW = 256 * GROUP /* and from this, two lines that are not streamed */
};

/* The arithmetic that takes as long as a byte from memory, for each thread and byte of a vector. */
constexpr double COST_OF_A_BYTE = 0.0225;

static int64_t width_of(const Walk *walk) {
  return walk->counts[walk->rank - 1];
}

static bool fits_spacing(const Port *port, int64_t col_stride) {
  return col_stride == (port->spacing == SPACING_DENSE ? port->size : 0);
}

/* Where no harm comes of it, the end of a row is a whole span that overlaps the rest. */
static int64_t columns_done(const CpuKernel *kernel, int64_t width, int span) {
  const bool may_overlap =
      kernel->may_repeat || (kernel->folds_rows && !stage_overwrites_at_once(kernel->stage));
  return may_overlap && width >= span ? width : width & -span;
}

/* ---- Planning -------------------------------------------------------------------------------- */

/* Running totals lie densely in the order of the loops, and stand still along the folded axis. */
static Walk typical_walk(const Stage *stage, Arena *arena, const Tuning *tuning) {
  Walk walk = {stage->space.rank, stage->access_count, NO_AXIS};
  walk.strides = ARENA_NEW(arena, int64_t, max64(walk.rank, 2) * walk.width);
  for (int64_t level = walk.rank - 1, totals = 1; level >= 0; level--) {
    const int axis = tuning->order[level];
    const bool is_folded = axis == stage->fold_axis;
    const int64_t totals_step = is_folded ? 0 : totals;
    int64_t *strides = walk_strides(&walk, (int)level);
    for (int i = 0; i < walk.width; i++)
      strides[i] = access_stores(stage, i, STORE_FOLD) ? totals_step * stage->accesses[i].size
                                                       : stage->accesses[i].strides[axis];
    walk.counts[level] = tuning->window->dims[axis];
    if (is_folded)
      walk.pinned = (int)level;
    else
      totals *= walk.counts[level];
  }
  walk_collapse(&walk);
  return walk;
}

static void survey_loads(CpuKernel *kernel, const int64_t *col_strides) {
  for (int i = 0; i < kernel->stage->load_count; i++) {
    Port *port = &kernel->ports[i];
    if (!col_strides[i])
      port->spacing = access_is_uniform(kernel->stage, &kernel->stage->accesses[i])
                          ? SPACING_COLUMN
                          : SPACING_EITHER;
    kernel->copies_from_memory |= port->beyond_cache && !port->tile && col_strides[i] != port->size;
  }
}

/* A compiler takes as many elements at a time as fill a vector with the narrowest of them. */
static int narrowest_size(const CpuKernel *kernel) {
  const Stage *stage = kernel->stage;
  int size = sizeof(Scalar);
  for (const Instruction *at = stage->instructions;
       at < stage->instructions + stage->instruction_count; at++) {
    const bool is_mask = at->dtype == GRAPHRUN_BOOL && at->kind != INSTRUCTION_LOAD;
    const bool is_flagged =
        at->kind == INSTRUCTION_PRIMITIVE && primitive_is_elementary(at->primitive);
    if (at->needed && !is_mask) size = (int)min64(size, is_flagged ? 1 : dtype_size(at->dtype));
  }
  for (int i = stage->load_count; i < stage->access_count; i++)
    size = (int)min64(size, stage->accesses[i].size / stage->accesses[i].lanes);
  return size;
}

/* The interpreter takes what is left of a row, at several times the cost. */
static bool wastes_little(const CpuKernel *kernel, int64_t width, int span) {
  if (columns_done(kernel, width, span) < width) return width >= ALIGNED_ROW;
  return !kernel->has_rows || 4 * round_up(width, span) <= 5 * width;
}

/* Compilers load a whole span before they compute, so that should fit most of the registers. */
static int longest_span(const CpuKernel *kernel) {
  const int room = kernel->loops->vector_bytes * (has_avx512(kernel) ? 24 : 12);
  int bytes = 0, span = GROUP;
  for (int i = 0; i < kernel->stage->load_count; i++)
    if (kernel->ports[i].spacing == SPACING_DENSE) bytes += kernel->ports[i].size;
  const int64_t shortest = max64(2 * (int64_t)SHORTEST_SPAN, CACHE_LINE / kernel->narrowest);
  while (span > shortest && span * bytes > room) span /= 2;
  return span;
}

/* The longest that suits the width, or 0. */
static int choose_span(const CpuKernel *kernel, int64_t width) {
  if (kernel->folds_rows && width < SHORTEST_FOLDED_ROW) return 0;
  const int longest = longest_span(kernel);
  const int64_t shortest = !kernel->has_rows || kernel->nest_streams
                               ? longest
                               : max64(kernel->folds_rows ? FOLD_LANES : SHORTEST_SPAN,
                                       NARROWEST_VECTOR / kernel->narrowest);
  for (int span = longest; span >= shortest; span /= 2)
    if (wastes_little(kernel, width, span)) return span;
  return kernel->folds_rows && shortest <= min64(width, longest) ? (int)shortest : 0;
}

/* Floats along a row need their lanes, and down a column must have none. */
static bool can_keep_order(const CpuKernel *kernel) {
  const int lanes = kernel->stage->fold_lanes;
  return !lanes || (lanes > 1) == kernel->folds_rows;
}

static bool needs_no_driver(const CpuKernel *kernel) {
  const Stage *stage = kernel->stage;
  if (!stage->store_count || !can_keep_order(kernel) || !c_source_is_one_loop(kernel)) return false;
  for (int i = 0; i < stage->store_count; i++) {
    const Store *store = &stage->stores[i];
    const bool is_direct =
        store->kind == STORE_ELEMENTS && kernel->steps.sources[i] == store->access;
    if (!is_direct && (store->kind != STORE_FOLD || stage_may_need_library(stage))) return false;
  }
  return true;
}

/* Where long rows share most of their bytes, the driver does better by bands. */
static bool operands_suit(const CpuKernel *kernel, const Walk *walk) {
  const int64_t *row_strides = walk_strides(walk, walk->rank - 2);
  const int64_t *col_strides = walk_strides(walk, walk->rank - 1);
  int64_t shared = 0, own = 0;
  for (int i = 0; i < walk->width; i++) {
    const Port *port = &kernel->ports[i];
    if (port->role == ROLE_INDEX || !fits_spacing(port, col_strides[i])) return false;
    if (col_strides[i] && port->role != ROLE_OTHER)
      *(row_strides[i] ? &own : &shared) += port->size;
  }
  return !kernel->has_rows || shared <= own || width_of(walk) <= kernel->long_block;
}

/* A line that is partly streamed and partly stored costs as much as 10 KiB that are streamed. */
static bool streams_whole_lines(const CpuKernel *kernel, const Walk *walk, int span) {
  bool whole = width_of(walk) % span == 0;
  for (int i = kernel->stage->load_count; i < walk->width; i++)
    for (int axis = 0; axis < walk->rank - 1; axis++)
      whole &= kernel->ports[i].role != ROLE_STORE ||
               walk_strides(walk, axis)[i] % STREAM_ALIGNMENT == 0;
  return kernel->stage->store_count <= STREAMED_STORES && (whole || width_of(walk) >= STREAMED_ROW);
}

/* Where arithmetic sets the pace, memory has time to spare, and bursts of streams to several places
 * only hold it up: by up to 1.6 times on Zen 3. More threads, or wider vectors, leave less time.
 * A lone thread often has neighbours, so it counts as two. */
static bool streaming_pays(const CpuKernel *kernel, int threads) {
  int stores = 0, bytes = 0;
  for (int i = 0; i < kernel->stage->access_count; i++) {
    stores += is_streamed_store(&kernel->ports[i]);
    bytes += kernel->ports[i].beyond_cache ? kernel->ports[i].size : 0;
  }
  const double cost_of_a_byte =
      COST_OF_A_BYTE * (double)max64(threads, 2) * kernel->loops->vector_bytes;
  return stores < 2 || stage_cost(kernel->stage) < cost_of_a_byte * bytes;
}

/* Aligning the narrowest lets the others stream too. In the cache, the widest matters most. */
static int choose_leading_store(const CpuKernel *kernel) {
  int best = kernel->stage->access_count - 1;
  for (int i = kernel->stage->load_count; i < kernel->stage->access_count; i++)
    if ((kernel->ports[i].size < kernel->ports[best].size) == kernel->nest_streams) best = i;
  return best;
}

void nest_plan(CpuKernel *kernel, Arena *arena, const Tuning *tuning) {
  const Stage *stage = kernel->stage;
  const Walk walk = typical_walk(stage, arena, tuning);
  kernel->narrowest = narrowest_size(kernel);
  kernel->has_rows = walk.counts[walk.rank - 2] > 1;
  kernel->folds_rows = walk.pinned == walk.rank - 1;
  for (int i = stage->load_count; kernel->folds_rows && i < stage->access_count; i++)
    if (access_stores(stage, i, STORE_FOLD)) kernel->ports[i].spacing = SPACING_COLUMN;
  survey_loads(kernel, walk_strides(&walk, walk.rank - 1));
  kernel->nest_streams = kernel->streams && streaming_pays(kernel, tuning->threads);
  const int span = choose_span(kernel, width_of(&walk));
  kernel->nests = span && needs_no_driver(kernel) && operands_suit(kernel, &walk) &&
                  (!kernel->nest_streams || streams_whole_lines(kernel, &walk, span));
  kernel->span = kernel->nests ? span : GROUP;
  kernel->leading_store = choose_leading_store(kernel);
  for (int i = 0; kernel->nests && i < stage->load_count; i++)
    if (kernel->ports[i].spacing == SPACING_EITHER) kernel->ports[i].spacing = SPACING_COLUMN;
}

/* ---- Running --------------------------------------------------------------------------------- */

static bool aim_hints(const CpuKernel *kernel, const Scratch *scratch, const Walk *walk) {
  const int64_t *row_strides = walk_strides(walk, walk->rank - 2);
  const int64_t *col_strides = walk_strides(walk, walk->rank - 1);
  const int64_t *slice_strides = walk->rank > 2 ? walk_strides(walk, walk->rank - 3) : row_strides;
  const int64_t rows = walk->counts[walk->rank - 2];
  for (int i = 0; i < kernel->stage->access_count; i++) {
    const Port *port = &kernel->ports[i];
    if (!fits_spacing(port, col_strides[i])) return false;
    Hint *hint = &scratch->hints[i];
    hint->row_stride = row_strides[i];
    hint->slice_gap = slice_strides[i] - (rows - 1) * row_strides[i];
    if (port->beyond_cache)
      hint->ahead = prefetch_distance((Plane){nullptr, row_strides[i], col_strides[i]}, rows,
                                      width_of(walk), 1, kernel->lookahead);
  }
  return true;
}

/* The code starts each row in the first of as many lanes as the stage asks for. */
static bool totals_suit(const CpuKernel *kernel, const Work *work) {
  const Stage *stage = kernel->stage;
  return stage->fold_axis == NO_AXIS ||
         (work->fold_lanes == max64(stage->fold_lanes, 1) &&
          work->walk.offsets[stage->access_count] % work->fold_lanes == 0);
}

typedef struct Nest {
  Loop *loop;
  Cursor *cursors;
  const Walk *walk;
  int operands;
  size_t groups;
  int signals[SIGNAL_COUNT];
} Nest;

/* Goes through the axes beyond the three that the code has. */
static void run_from(Nest *nest, int axis) {
  const Walk *walk = nest->walk;
  if (axis >= walk->rank - 3) {
    nest->loop(nest->groups, nest->cursors, nest->signals);
    return;
  }
  const int64_t *strides = walk_strides(walk, axis), count = walk->counts[axis];
  for (int64_t done = 1; done <= count; done++) {
    run_from(nest, axis + 1);
    for (int i = 0; i < nest->operands; i++)
      nest->cursors[i].at += strides[i] * (done < count ? 1 : 1 - count);
  }
}

int64_t nest_run(const CpuKernel *kernel, const Scratch *scratch, const Work *work) {
  const Tier *tier = atomic_load_explicit(&kernel->tier, memory_order_acquire);
  const Walk *walk = &work->walk;
  if (!kernel->nests || tier == &kernel->interpreter) return 0;
  const int64_t cols = columns_done(kernel, width_of(walk), kernel->span),
                rows = walk->counts[walk->rank - 2];
  const int64_t slices = walk->rank > 2 ? walk->counts[walk->rank - 3] : 1;
  if (!cols || !totals_suit(kernel, work) || max64(rows, slices) > INT_MAX ||
      !aim_hints(kernel, scratch, walk))
    return 0;
  const bool aligns =
      kernel->may_repeat && cols >= (kernel->nest_streams ? STREAMED_ROW : ALIGNED_ROW);
  Nest nest = {tier->steps->loop,
               scratch->cursors,
               walk,
               kernel->stage->access_count,
               (size_t)cols / GROUP,
               {[SIGNAL_STREAMS] = kernel->nest_streams ? tier->streamable : 0,
                [SIGNAL_ODD_END] = (int)(cols % GROUP),
                [SIGNAL_ALIGNS] = aligns,
                [SIGNAL_MORE_ROWS] = (int)rows - 1,
                [SIGNAL_MORE_SLICES] = (int)slices - 1}};
  for (int i = 0; i < nest.operands; i++) nest.cursors[i].at = work->bases[i] + walk->offsets[i];
  run_from(&nest, 0);
  return nest.signals[SIGNAL_REDO] ? 0 : cols;
}
