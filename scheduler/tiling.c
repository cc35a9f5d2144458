#include "scheduler/tiling.h"

#include <string.h>

enum {
  WINDOW_BYTES = 2 << 20, /* moved by a window in memory: small enough to balance and to cancel */
  WRITE_BYTES = 2 << 20,  /* to a file at once: the page cache takes less at half the rate */
  TASKS_PER_THREAD = 4,   /* where the space is small */
  SMALLEST_WINDOW = 4096, /* elements; fewer if they are more work than this: */
  SMALLEST_WINDOW_WORK = 128 << 10, /* in bytes and instructions */
  TOTALS_BYTES = 16 << 10,          /* a task's running totals stay in the L1 cache */
  SHORT_ROW = 32,
  FAR = 64 /* bytes: a stride that leaves the cache line */
};

static bool moves_elements(const Stage *stage, int access) {
  const Store *store = store_at(stage, access);
  return stage->accesses[access].array && (!store || store->kind != STORE_FOLD);
}

int64_t access_footprint(const Stage *stage, const Access *access) {
  int64_t count = 1;
  for (int axis = 0; axis < stage->space.rank; axis++)
    if (access->strides[axis] || !access->map) count *= stage->space.dims[axis];
  return count * access->size;
}

void access_region(const Access *access, const Window *window, Window *region) {
  const Map *map = access->map;
  region->rank = map->rank;
  for (int axis = 0; axis < map->rank; axis++) {
    const int64_t *row = map_row(map, axis);
    int64_t low = row[0], span = 0, step = 0;
    for (int i = 0; i < window->rank; i++) {
      const Range range = window->axes[i];
      low += row[1 + i] * (row[1 + i] < 0 ? range.end - 1 : range.start);
      span += abs64(row[1 + i]) * (range.end - 1 - range.start);
      if (range.end - range.start > 1) step = gcd64(step, row[1 + i]);
    }
    if (axis == map->rank - 1 && access->run > 1) span += access->run - 1, step = 1;
    region->axes[axis] = axis == access->gather_axis
                             ? (Range){0, access->array->shape->dims[axis], 1}
                             : (Range){low, low + span + 1, max64(step, 1)};
  }
}

bool access_is_buffered(const Stage *stage, int access) {
  const Store *store = store_at(stage, access);
  if (store && store->kind != STORE_ELEMENTS) return false;
  const Array *array = stage->accesses[access].array;
  return array && (array->layout.streamed || (store && store->deferred));
}

int64_t access_buffer_bytes(const Tiling *tiling, const Stage *stage, int number) {
  const Access *access = &stage->accesses[number];
  const Store *store = store_at(stage, number);
  const int64_t count = shape_count(&tiling->window);
  if (store && store->kind == STORE_EXTRACT) return count * access->size;
  if (store && store->kind == STORE_FOLD)
    return count / tiling->window.dims[stage->fold_axis] * tiling->fold_lanes * access->size;
  if (!access_is_buffered(stage, number)) return 0;
  Window window, region;
  window_whole(&tiling->window, &window);
  access_region(access, &window, &region);
  return window_count(&region) * (access->size / access->run);
}

/* ---- The order of the loops ------------------------------------------------------------------ */

/* Loops follow the stores, since scattered writes cost more than scattered reads. */
static void choose_order(Tiling *tiling, const Stage *stage) {
  int64_t loads[MAX_RANK] = {}, stores[MAX_RANK] = {}, none[MAX_RANK] = {};
  bool stores_elements = false;
  for (int i = 0; i < stage->access_count; i++) {
    if (!moves_elements(stage, i)) continue;
    stores_elements |= i >= stage->load_count;
    for (int axis = 0; axis < stage->space.rank; axis++) {
      int64_t *key = i < stage->load_count ? &loads[axis] : &stores[axis];
      *key = max64(*key, abs64(stage->accesses[i].strides[axis]));
    }
  }
  int64_t *keys = stores_elements ? stores : loads;
  for (int axis = 0; axis < stage->space.rank; axis++)
    if (keys[axis] == 0) keys[axis] = INT64_MAX;
  strides_order(stage->space.rank, stage_extracts(stage) ? none : keys, tiling->order);
}

/* The axis along which the largest operand that crosses the innermost loop is contiguous. */
static int conflicting_axis(const Tiling *tiling, const Stage *stage) {
  const int inner = tiling->order[stage->space.rank - 1];
  int best = NO_AXIS;
  int64_t largest = 0;
  for (int i = 0; i < stage->access_count && !stage_extracts(stage); i++) {
    const Access *access = &stage->accesses[i];
    const int64_t bytes = access_footprint(stage, access);
    if (!moves_elements(stage, i) || abs64(access->strides[inner]) < FAR || bytes <= largest)
      continue;
    for (int axis = 0; axis < stage->space.rank; axis++)
      if (axis != inner && abs64(access->strides[axis]) == access->size)
        best = axis, largest = bytes;
  }
  return best;
}

static void move_to_level(int *order, int axis, int level) {
  int from = 0;
  while (order[from] != axis) from++;
  memmove(order + from, order + from + 1, (size_t)(level - from) * sizeof *order);
  order[level] = axis;
}

/* ---- The size of a window -------------------------------------------------------------------- */

/* A window is whole tiles of every streamed array, where its axes follow theirs. */
static void follow_tiles(const Stage *stage, int64_t *units) {
  for (const Access *access = stage->accesses; access < stage->accesses + stage->access_count;
       access++) {
    const int64_t *tile = access->array && access->map ? access->array->layout.tile : nullptr;
    for (int k = 0; tile && k < access->map->rank; k++)
      for (int axis = 0; axis < stage->space.rank; axis++) {
        const int64_t step = abs64(map_row(access->map, k)[1 + axis]);
        if (step) units[axis] = max64(units[axis], divide_up(tile[k], step));
      }
  }
}

static int64_t tile_elements(const Stage *stage) {
  Shape units = {stage->space.rank};
  follow_tiles(stage, units.dims);
  for (int axis = 0; axis < units.rank; axis++)
    units.dims[axis] = clamp64(units.dims[axis], 1, stage->space.dims[axis]);
  return shape_count(&units);
}

/* The bytes for each point of the space. */
typedef struct Traffic {
  int64_t all, buffered, totals;
  int64_t written;      /* of the widest streamed result */
  int64_t shared;       /* of large operands that are read again along some axis */
  bool along[MAX_RANK]; /* those axes */
} Traffic;

static Traffic measure_traffic(const Stage *stage, const Machine *machine) {
  Traffic traffic = {1};
  for (int i = 0; i < stage->access_count; i++) {
    const Access *access = &stage->accesses[i];
    const int64_t footprint = access_footprint(stage, access);
    const bool reread = footprint < shape_count(&stage->space) * access->size;
    if (access->array && !moves_elements(stage, i)) traffic.totals += access->size;
    if (!moves_elements(stage, i) || footprint < machine->cache_bytes[0]) continue;
    traffic.all += access->size;
    if (access_is_buffered(stage, i) || !access->map) traffic.buffered += access->size;
    if (i >= stage->load_count && access->array->layout.streamed)
      traffic.written = max64(traffic.written, access->size);
    if (!reread || footprint < machine->cache_bytes[1] / 8) continue;
    traffic.shared += access->size;
    for (int axis = 0; axis < stage->space.rank; axis++)
      traffic.along[axis] |= !access->strides[axis];
  }
  return traffic;
}

/* Where most of the bytes are shared, a window spans several of the frames that share them. Fewer
 * if it is buffered, since files need long runs. */
static int64_t start_band(Tiling *tiling, const Stage *stage, const Traffic *traffic) {
  for (int level = stage->space.rank - 2; level >= 0 && 2 * traffic->shared >= traffic->all;
       level--) {
    const int axis = tiling->order[level];
    if (traffic->along[axis] && stage->space.dims[axis] > 1 && !stage_extracts(stage))
      return tiling->window.dims[axis] =
                 min64(traffic->buffered ? FEW_ROWS : BAND_ROWS, stage->space.dims[axis]);
  }
  return 1;
}

static int64_t window_elements(const Stage *stage, const Traffic *traffic, const Machine *machine,
                               int threads, int64_t band, int fineness) {
  const int64_t l2 = machine->cache_bytes[1], count = shape_count(&stage->space);
  int64_t elements = WINDOW_BYTES * band / max64(traffic->all, 1 + stage->instruction_count / 4);
  if (traffic->buffered) elements = min64(elements, l2 / 2 / traffic->buffered);
  if (traffic->written)
    elements = max64(elements, WRITE_BYTES / max64(traffic->written, traffic->buffered / 4));
  if (traffic->shared) elements = min64(elements, l2 / 2 / traffic->shared * band);
  const int64_t share = divide_up(count, threads);
  /* A share a little beyond the L2 cache is cut finely, so that turning round finds most there. */
  const int64_t caches = share * traffic->all * 8 / 7 / l2;
  if (caches > 0 && caches < 8 && !traffic->buffered)
    elements = min64(elements, l2 * 2 / 5 / traffic->all);
  int64_t parts = divide_up(share, elements);
  if (threads > 1 && parts > 1) parts = max64(parts, TASKS_PER_THREAD);
  if (threads > 1 || !traffic->buffered) elements = divide_up(share, parts * fineness);
  return max64(elements, clamp64(SMALLEST_WINDOW_WORK / (traffic->all + stage->instruction_count),
                                 GROUP, SMALLEST_WINDOW));
}

/* Fills the window from the innermost loop outwards, in equal parts that are multiples of what it
 * starts with, up to `elements` in all and `kept` apart from the folded axis. */
static void grow_window(Tiling *tiling, const Stage *stage, int64_t elements, int64_t kept) {
  Shape *window = &tiling->window;
  const int fold_axis = stage->fold_axis;
  bool whole_so_far = true;
  for (int level = window->rank - 1; level >= 0; level--) {
    const int axis = tiling->order[level];
    if (!whole_so_far && axis != fold_axis) continue;
    const int64_t size = axis == fold_axis ? stage->fold_chunk : stage->space.dims[axis];
    const int64_t unit = window->dims[axis], count = shape_count(window);
    int64_t units = elements / count;
    if (fold_axis != NO_AXIS && axis != fold_axis)
      units = min64(units, kept / (count / window->dims[fold_axis]));
    const int64_t parts = divide_up(size, unit * max64(units, 1));
    const int64_t multiple = unit == 1 && count == 1 && units >= GROUP ? GROUP : unit;
    window->dims[axis] = min64(round_up(divide_up(size, parts), multiple), size);
    whole_so_far &= window->dims[axis] == size;
  }
}

/* Where a split axis is stored through a buffer, a window must leave no holes in it. */
static void close_holes(Tiling *tiling, const Stage *stage) {
  bool buffered = false;
  for (int i = stage->load_count; i < stage->access_count; i++)
    buffered |= access_is_buffered(stage, i);
  for (int k = 0; buffered && k < stage->shape->rank; k++) {
    bool started = false;
    for (int axis = 0; axis < stage->space.rank; axis++) {
      if (!map_row(stage->to_shape, k)[1 + axis]) continue;
      if (started) tiling->window.dims[axis] = stage->space.dims[axis];
      started |= tiling->window.dims[axis] > 1;
    }
  }
}

static void fit_buffers(Tiling *tiling, const Stage *stage, int64_t budget) {
  for (int level = 0; level < stage->space.rank;) {
    int64_t bytes = 0, *size = &tiling->window.dims[tiling->order[level]];
    for (int i = 0; i < stage->access_count; i++)
      if (stage->accesses[i].gather_axis == NO_AXIS) bytes += access_buffer_bytes(tiling, stage, i);
    if (bytes <= budget) return;
    /* Operands in two orders both need long runs. */
    int64_t *inner = &tiling->window.dims[tiling->order[stage->space.rank - 1]];
    if (tiling->conflicting && level == stage->space.rank - 2 && *inner > *size) size = inner;
    if (*size == 1)
      level++;
    else
      *size = divide_up(*size, 2);
  }
}

/* Where whole tiles would leave threads idle, as in a mean over frames, they share each tile and
 * take turns at decoding. */
static void share_tiles(Tiling *tiling, const Stage *stage, int threads) {
  for (int level = 0; level < stage->space.rank; level++) {
    int64_t tasks = 1, *sizes = tiling->window.dims;
    for (int axis = 0; axis < stage->space.rank; axis++)
      tasks *= divide_up(stage->space.dims[axis],
                         axis == stage->fold_axis ? stage->fold_chunk : sizes[axis]);
    const int axis = tiling->order[level];
    if (axis != stage->fold_axis) sizes[axis] = divide_up(sizes[axis], divide_up(threads, tasks));
  }
}

/* Integer totals may take any order, so they use lanes only where rows are too short without. */
static int choose_fold_lanes(const Tiling *tiling, const Stage *stage) {
  if (stage->fold_axis == NO_AXIS || stage->fold_lanes) return (int)max64(stage->fold_lanes, 1);
  int64_t row = 1;
  for (int level = stage->space.rank - 1; tiling->order[level] != stage->fold_axis; level--)
    row *= stage->space.dims[tiling->order[level]];
  return row > 1 && row < SHORT_ROW && stage->fold_chunk >= 2 * (int64_t)SHORT_ROW ? FOLD_LANES : 1;
}

static int64_t kept_elements(const Tiling *tiling, const Stage *stage, const Traffic *traffic,
                             int threads, int64_t band) {
  enum { SHORTEST_ROW = 512 };
  if (!traffic->totals) return 0;
  const int64_t share = shape_count(&stage->space) / stage->fold_chunk / threads / TASKS_PER_THREAD;
  /* Rows that need no other work are added four at a time, and so spare the totals. */
  const int64_t room = stage->instruction_count <= 2 ? 4 * (int64_t)TOTALS_BYTES : TOTALS_BYTES;
  /* The frames of a band take turns with their totals. */
  const int64_t turns = band > 1 && !traffic->along[stage->fold_axis] ? band : 1;
  return min64(turns * room / (traffic->totals * tiling->fold_lanes),
               threads > 1 ? max64(share, SHORTEST_ROW) : INT64_MAX);
}

/* Tasks that share a large operand follow each other, so that it stays in the cache. */
static void lay_out_tasks(Tiling *tiling, const Stage *stage, const Traffic *traffic) {
  const int rank = stage->space.rank;
  tiling->task = tiling->window;
  if (stage->fold_axis != NO_AXIS) tiling->task.dims[stage->fold_axis] = stage->fold_chunk;
  tiling->tasks = 1;
  memcpy(tiling->task_order, tiling->order, sizeof tiling->order);
  for (int level = 0; level < rank; level++) {
    const int axis = tiling->order[level];
    tiling->tasks *= tiling->grid[axis] =
        divide_up(stage->space.dims[axis], tiling->task.dims[axis]);
    if (traffic->along[axis] && !stage_extracts(stage))
      move_to_level(tiling->task_order, axis, rank - 1);
  }
  tiling->windows = tiling->tasks;
  if (stage->fold_axis != NO_AXIS)
    tiling->windows *= divide_up(stage->fold_chunk, tiling->window.dims[stage->fold_axis]);
}

/* The caller starts before its helper hears of the run, and hears late that it has finished. */
static void give_head_start(Tiling *tiling, const Stage *stage, const Traffic *traffic) {
  enum { HEAD_START_BYTES = 48 << 10 };
  const int64_t elements = HEAD_START_BYTES / (traffic->all + stage->instruction_count);
  for (int axis = 0; axis < stage->space.rank; axis++) {
    int64_t *size = &tiling->window.dims[axis];
    const int64_t across = shape_count(&tiling->window) / *size, unit = across == 1 ? GROUP : 1;
    if (tiling->grid[axis] == 2)
      tiling->task.dims[axis] = *size +=
          min64(elements / across, (stage->space.dims[axis] - *size) / 2) / unit * unit;
  }
}

static void cut_up(Tiling *tiling, const Stage *stage, const Machine *machine, int threads,
                   int64_t buffer_bytes, int fineness) {
  const int rank = stage->space.rank;
  *tiling = (Tiling){.window = {rank}};
  int64_t *sizes = tiling->window.dims;
  for (int axis = 0; axis < rank; axis++) sizes[axis] = 1;
  choose_order(tiling, stage);
  const int across = rank > 1 ? conflicting_axis(tiling, stage) : NO_AXIS;
  Traffic traffic = measure_traffic(stage, machine);
  const bool large_tiles = tile_elements(stage) * traffic.all > machine->cache_bytes[1];
  const int64_t band = across == NO_AXIS && !large_tiles ? start_band(tiling, stage, &traffic) : 1;
  int64_t elements = window_elements(stage, &traffic, machine, threads, band, fineness);
  if (across != NO_AXIS) {
    move_to_level(tiling->order, across, rank - 2);
    tiling->conflicting = true;
    sizes[across] = 2 * (int64_t)GROUP;
    if (traffic.buffered)
      sizes[across] *= 4, elements = 2 * (int64_t)WINDOW_BYTES; /* files need long runs */
  }
  if (!stage_extracts(stage)) follow_tiles(stage, sizes);
  for (int axis = 0; axis < rank; axis++)
    sizes[axis] =
        min64(sizes[axis], axis == stage->fold_axis ? stage->fold_chunk : stage->space.dims[axis]);
  tiling->fold_lanes = choose_fold_lanes(tiling, stage);
  grow_window(tiling, stage, elements, kept_elements(tiling, stage, &traffic, threads, band));
  if (large_tiles && !stage_extracts(stage)) share_tiles(tiling, stage, threads);
  fit_buffers(tiling, stage, buffer_bytes);
  close_holes(tiling, stage);
  /* The parts of a tile follow each other, or it would be decoded again for each. */
  if (large_tiles) memset(traffic.along, 0, sizeof traffic.along);
  lay_out_tasks(tiling, stage, &traffic);
}

/* The elements of the thread that has most. */
static int64_t largest_share(const Tiling *tiling, int threads) {
  return divide_up(tiling->tasks, threads) * shape_count(&tiling->task);
}

/* Three frames would keep one of two threads waiting, so then smaller windows are tried. */
void tiling_choose(Tiling *tiling, const Stage *stage, const Machine *machine, int threads,
                   int64_t buffer_bytes) {
  enum { FINEST = 4 };
  const int64_t fair = divide_up(shape_count(&stage->space), threads);
  cut_up(tiling, stage, machine, threads, buffer_bytes, 1);
  for (int fineness = 2;
       threads > 1 && fineness <= FINEST && largest_share(tiling, threads) > fair + fair / 8;
       fineness++) {
    Tiling finer;
    cut_up(&finer, stage, machine, threads, buffer_bytes, fineness);
    if (largest_share(&finer, threads) < largest_share(tiling, threads) - fair / 16)
      *tiling = finer;
  }
  const Traffic traffic = measure_traffic(stage, machine);
  if (threads == 2 && tiling->tasks == 2 && stage->fold_axis == NO_AXIS && !traffic.buffered)
    give_head_start(tiling, stage, &traffic);
}

void tiling_choose_for_device(Tiling *tiling, const Stage *stage, int64_t elements) {
  *tiling = (Tiling){.window = {stage->space.rank}, .fold_lanes = 1};
  int64_t *sizes = tiling->window.dims;
  for (int axis = 0; axis < stage->space.rank; axis++) sizes[axis] = 1;
  choose_order(tiling, stage);
  if (!stage_extracts(stage)) follow_tiles(stage, sizes);
  for (int axis = 0; axis < stage->space.rank; axis++) {
    const int64_t unit = axis == stage->fold_axis ? stage->fold_chunk : 1;
    sizes[axis] = min64(round_up(sizes[axis], unit), stage->space.dims[axis]);
  }
  Stage unfolded = *stage;
  unfolded.fold_axis = NO_AXIS;
  grow_window(tiling, &unfolded, elements, 0);
  close_holes(tiling, stage);
  lay_out_tasks(tiling, &unfolded, &(Traffic){});
}

void tiling_impose(Tiling *tiling, const Stage *stage, const Shape *task, const int *axes,
                   int count) {
  tiling->window = *task;
  lay_out_tasks(tiling, stage, &(Traffic){});
  for (int i = 0; i < count; i++) move_to_level(tiling->task_order, axes[i], task->rank - 1);
}

void tiling_task(const Tiling *tiling, const Stage *stage, int64_t task, Window *box) {
  box->rank = stage->space.rank;
  for (int level = box->rank - 1; level >= 0; level--) {
    const int axis = tiling->task_order[level];
    const int64_t size = tiling->task.dims[axis], across = tiling->grid[axis];
    const int64_t start = task < across ? task * size : task % across * size;
    box->axes[axis] = (Range){start, min64(start + size, stage->space.dims[axis]), 1};
    task = task < across ? 0 : task / across;
  }
}
