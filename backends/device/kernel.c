#include "backends/device/kernel.h"

#include "backends/device/arguments.h"
#include "backends/device/bodies.h"
#include "backends/device/channels.h"
#include "backends/device/programs.h"
#include "backends/device/source.h"

/* A kernel numbers elements in 31 bits, and its last threads count beyond the end. */
enum { MOST_ELEMENTS = 3 << 29 };

static bool is_the_same_in_every_window(const Stage *stage, const Map *map, const Shape *window) {
  for (int axis = 0; axis < window->rank; axis++)
    for (int k = 0; k < map->rank && window->dims[axis] < stage->space.dims[axis]; k++)
      if (map_row(map, k)[1 + axis]) return false;
  return true;
}

static Passage passage_of(const Stage *stage, const Tuning *tuning, int number) {
  const Access *access = &stage->accesses[number];
  if (!access->array) return PASSAGE_INDEX;
  if (tuning->resident && tuning->resident[number]) return PASSAGE_RESIDENT;
  return number < stage->load_count &&
                 is_the_same_in_every_window(stage, access->map, tuning->window)
             ? PASSAGE_SHARED
             : PASSAGE_PACKED;
}

static Passage *choose_passages(Arena *arena, const Stage *stage, const Tuning *tuning) {
  const bool *used = accesses_in_use(arena, stage);
  Passage *passages = ARENA_NEW(arena, Passage, stage->access_count);
  for (int i = 0; i < stage->access_count; i++)
    passages[i] = used[i] ? passage_of(stage, tuning, i) : PASSAGE_NONE;
  return passages;
}

/* The first window, as if every array were aligned. */
static Work typical_work(Arena *arena, const Stage *stage, const Tuning *tuning) {
  const int rank = stage->space.rank, width = stage->access_count;
  Work work = {{rank, width, NO_AXIS, .offsets = ARENA_NEW(arena, int64_t, width),
                ARENA_NEW(arena, int64_t, rank *width)},
               ARENA_NEW(arena, char *, width),
               ARENA_NEW(arena, int64_t, width)};
  for (int level = 0; level < rank; level++) {
    const int axis = tuning->order[level];
    work.walk.counts[level] = tuning->window->dims[axis];
    if (axis == stage->fold_axis) work.walk.pinned = level;
    for (int i = 0; i < width; i++)
      walk_strides(&work.walk, level)[i] = stage->accesses[i].strides[axis];
  }
  for (int i = 0; i < width; i++) {
    const Access *access = &stage->accesses[i];
    work.walk.offsets[i] = access->offset;
    if (access->gather_axis != NO_AXIS)
      work.gather_strides[i] = access->array->layout.strides[access->gather_axis];
  }
  return work;
}

static void note_traffic(DeviceKernel *kernel) {
  Form *form = &kernel->form;
  const Stage *stage = form->stage;
  const bool checks = stage->fault != NO_INSTRUCTION;
  bool travels = stage_extracts(stage) || form->words_in_memory;
  for (int i = 0; i < stage->access_count; i++) {
    const Store *store = store_at(stage, i);
    travels |= kernel->passages[i] >= PASSAGE_SHARED;
    form->rehearses |= checks && store && store->in_place && store->kind == STORE_ELEMENTS &&
                       kernel->passages[i] == PASSAGE_RESIDENT;
  }
  kernel->needs_channel = checks || travels;
  kernel->only_flag_travels = checks && !travels && !form->rehearses;
}

static Form choose_form(Arena *arena, const Tuning *tuning, const Cargo *cargo) {
  Form form = form_start(arena, cargo->stage, tuning->fleet->devices[0], cargo_rank(cargo));
  form.resident = tuning->resident;
  int64_t *words = ARENA_NEW(arena, int64_t, form.word_count);
  arguments_describe(&form, cargo, words);
  bodies_choose(arena, &form, words);
  return form;
}

static int64_t *list_constants(Arena *arena, const Form *form) {
  int64_t *words = ARENA_NEW(arena, int64_t, form->word_count);
  for (int i = 0; i < form->stage->instruction_count; i++)
    if (form->constant_words[i] != UNUSED)
      words[form->constant_words[i]] = (int64_t)form->stage->instructions[i].bits;
  return words;
}

static void release(Kernel *base) {
  DeviceKernel *kernel = (DeviceKernel *)base;
  for (int i = 0; i < kernel->fleet.count && !devices_lost_to_fork(); i++) {
    if (kernel->programs[i]) program_return(kernel->programs[i]);
    if (i < kernel->reservations) channels_end_reservation(kernel->fleet.devices[i]);
  }
}

static bool equip_fleet(DeviceKernel *kernel, const Text *source, int64_t bytes, Error *error) {
  for (int i = 0; i < kernel->fleet.count; i++) {
    const Device *device = kernel->fleet.devices[i];
    if (kernel->needs_channel && !channels_reserve(device, bytes, error)) return false;
    kernel->reservations += kernel->needs_channel;
    if (!(kernel->programs[i] = program_take(device, source, error))) return false;
  }
  return true;
}

static size_t scratch_bytes(const Form *form) {
  const size_t bytes = (size_t)form->word_count * sizeof(int64_t) + cargo_table_bytes(form->stage);
  return (size_t)round_up((int64_t)bytes, 64);
}

Kernel *device_prepare(Arena *arena, const Stage *stage, const Tuning *tuning) {
  const Device *device = tuning->fleet->devices[0];
  if (shape_count(tuning->window) > MOST_ELEMENTS)
    arena_fail(arena, GRAPHRUN_ERROR_BACKEND, "a window of %s is too large for one launch",
               shape_label(tuning->window).text);
  stage = stage_with_totals(arena, stage);
  Passage *passages = choose_passages(arena, stage, tuning);
  const Work work = typical_work(arena, stage, tuning);
  Cargo cargo;
  cargo_lay_out(&cargo, stage, passages, &work, arena_array(arena, cargo_table_bytes(stage), 1));
  const Form form = choose_form(arena, tuning, &cargo);

  DeviceKernel *kernel = ARENA_NEW(arena, DeviceKernel, 1);
  *kernel = (DeviceKernel){{pipeline_run, release, scratch_bytes(&form)},
                           form,
                           *tuning->fleet,
                           .passages = passages,
                           list_constants(arena, &form),
                           cargo.shared_elements};
  note_traffic(kernel);
  const Text source = kernel_source(arena, &kernel->form, device);
  if (equip_fleet(kernel, &source, pipeline_bytes(kernel, &cargo), arena->error))
    return &kernel->base;
  release(&kernel->base);
  arena_escape(arena);
}
