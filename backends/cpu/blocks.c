/* The block driver. It cuts a rectangle into blocks, shows each operand to the steps as dense
 * groups, and sends their results on. An operand that is dense already is never copied; short rows
 * are laid end to end, so that they too fill the vectors. */
#include <string.h>

#include "backends/cpu/kernel.h"

enum { SHORT_ROW = 2 * GROUP, WORTH_ALIGNING = 32 * GROUP };

typedef struct Driver {
  const CpuKernel *kernel;
  const Tier *tier;
  Scratch *scratch;
  Work *work;
} Driver;

/* A part of one row, or several whole ones. */
typedef struct Block {
  int64_t row, col, rows, cols;
  int64_t count;
  bool whole;    /* it is whole groups */
  bool overread; /* the elements that fill its last group exist too, wherever rows are adjacent */
} Block;

static char *slot_of(const Driver *driver, int cursor) {
  return (char *)driver->scratch + driver->kernel->slots[cursor];
}

static Plane packed(char *at, const Block *block, int64_t size) {
  return (Plane){at, block->cols * size, size};
}

static bool is_dense(Plane plane, const Block *block, int64_t size) {
  return plane.col_stride == size && (block->rows == 1 || plane.row_stride == block->cols * size);
}

static Plane block_plane(const Driver *driver, int operand, const Block *block) {
  return plane_at(driver->scratch->feeds[operand].plane, block->row, block->col);
}

static void fill_indices(int64_t *indices, Plane plane, const Block *block) {
  for (int64_t row = 0; row < block->rows; row++)
    for (int64_t col = 0; col < block->cols; col++)
      *indices++ = (intptr_t)plane.at + row * plane.row_stride + col * plane.col_stride;
}

static Cursor load_block(const Driver *driver, int access, const Block *block) {
  const Port *port = &driver->kernel->ports[access];
  Feed *feed = &driver->scratch->feeds[access];
  const Plane plane = block_plane(driver, access, block);
  const size_t group_bytes = (size_t)port->size * GROUP;
  const bool dense = is_dense(plane, block, port->size);
  feed->ahead = dense && port->beyond_cache ? plane.at + PREFETCH_DISTANCE : NULL;
  if (dense && (block->whole || block->overread)) return (Cursor){plane.at, group_bytes};

  const bool uniform = plane.col_stride == 0 && (block->rows == 1 || plane.row_stride == 0);
  char *slot = slot_of(driver, access);
  if (feed->held != plane.at || feed->held_count < block->count) {
    driver->kernel->loops->copy(packed(slot, block, port->size), plane, uniform ? 1 : block->rows,
                                uniform ? GROUP : block->cols, port->size);
    feed->held = plane.at, feed->held_count = block->count;
  }
  return (Cursor){slot, uniform ? 0 : group_bytes};
}

/* Returns a bit for each store that the last step is to stream. */
static int point_cursors(const Driver *driver, const Block *block) {
  int streams = 0;
  const CpuKernel *kernel = driver->kernel;
  Cursor *cursors = driver->scratch->cursors;
  for (int i = 0; i < kernel->stage->access_count; i++) {
    const Port *port = &kernel->ports[i];
    if (port->role == ROLE_LOAD) {
      cursors[i] = load_block(driver, i, block);
    } else if (port->role == ROLE_STORE) {
      const Plane plane = block_plane(driver, i, block);
      bool direct = block->whole && is_dense(plane, block, port->size);
      if (direct && port->beyond_cache) {
        const int store = i - kernel->stage->load_count;
        direct = store < STREAMED_STORES && (driver->tier->streamable >> store & 1) &&
                 (uintptr_t)plane.at % STREAM_ALIGNMENT == 0;
        if (direct) streams |= 1 << store;
      }
      cursors[i].at = direct ? plane.at : slot_of(driver, i);
    } else if (port->role == ROLE_INDEX) {
      fill_indices((int64_t *)cursors[i].at, block_plane(driver, i, block), block);
    }
  }
  return streams;
}

/* The block's elements side by side, even where the cursor repeats one group. */
static char *spread(const Driver *driver, int cursor, const Block *block, bool is_mask) {
  const CpuKernel *kernel = driver->kernel;
  const Cursor from = driver->scratch->cursors[cursor];
  if (from.stride) return from.at;
  const int size = kernel->steps.places[cursor].size;
  char *slot = (char *)driver->scratch + kernel->spare + (is_mask ? 0 : kernel->block);
  kernel->loops->copy((Plane){slot, 0, size}, (Plane){from.at}, 1, block->count, size);
  return slot;
}

static void run_gather(const Driver *driver, const Step *step, const Block *block) {
  const Instruction *gather = &driver->kernel->stage->instructions[step->source];
  const Loops *loops = driver->kernel->loops;
  const Cursor indices = driver->scratch->cursors[step->uses[1]];
  const int64_t size = dtype_size(gather->dtype),
                stride = driver->work->gather_strides[gather->access];
  char *to = driver->scratch->cursors[step->uses[0]].at;
  Plane table = block_plane(driver, gather->access, block);
  table.at += gather->lane * size;
  if (indices.stride) {
    loops->gather(to, table, stride, indices.at, block->rows, block->cols, size);
    return;
  }
  table.at += (int64_t)scalar_load(indices.at, 0, GRAPHRUN_INT64) * stride;
  loops->copy(packed(to, block, size), table, block->rows, block->cols, size);
}

/* Asks for one share of a later block. Spread between the steps, memory and arithmetic overlap. */
static void prefetch_share(const Driver *driver, int64_t first, int64_t end) {
  for (int i = 0; i < driver->kernel->stage->load_count; i++) {
    const char *ahead = driver->scratch->feeds[i].ahead;
    const int64_t size = driver->kernel->ports[i].size;
    for (int64_t at = (first * size + CACHE_LINE - 1) & -CACHE_LINE; ahead && at < end * size;
         at += CACHE_LINE)
      __builtin_prefetch(ahead + at);
  }
}

int64_t prefetch_share_of(const CpuKernel *kernel, int step_count) {
  enum { FEWEST = 16 };
  for (int i = 0; i < kernel->stage->load_count; i++)
    if (kernel->ports[i].beyond_cache)
      return round_up(divide_up(kernel->block, max64(step_count, 1)), FEWEST);
  return 0;
}

static void run_steps(const Driver *driver, const Block *block, int streams) {
  const Tier *tier = driver->tier;
  const size_t groups = (size_t)(block->count + GROUP - 1) / GROUP;
  const Step *step = tier->steps, *end = step + tier->step_count;
  for (int64_t asked = 0; step < end; step++) {
    if (tier->prefetch_share && asked < block->count) {
      prefetch_share(driver, asked, min64(asked + tier->prefetch_share, block->count));
      asked += tier->prefetch_share;
    }
    if (step->loop)
      step->loop(groups, driver->scratch->cursors, step->uses ? step->uses : &streams);
    else
      run_gather(driver, step, block);
  }
}

static void store_elements(const Driver *driver, int access, char *values, const Block *block) {
  const Port *port = &driver->kernel->ports[access];
  const Plane plane = block_plane(driver, access, block);
  if (values == plane.at) return;
  if (port->beyond_cache && is_dense(plane, block, port->size))
    driver->kernel->loops->stream(plane.at, values, (size_t)(block->count * port->size));
  else
    driver->kernel->loops->copy(plane, packed(values, block, port->size), block->rows, block->cols,
                                port->size);
}

static void store_fold(const Driver *driver, const Store *store, const char *values,
                       const Block *block) {
  const Stage *stage = driver->kernel->stage;
  Fold *fold =
      driver->kernel->loops->folds[store->fold][stage->accesses[store->access].array->scalar];
  const int64_t size = driver->kernel->ports[store->access].size;
  const Plane totals = block_plane(driver, store->access, block);
  const Plane position = block_plane(driver, stage->access_count, block);
  const size_t lanes = (size_t)driver->work->fold_lanes, cols = (size_t)block->cols;
  const size_t lane_stride = (size_t)driver->work->lane_stride;
  size_t lane = (uintptr_t)position.at & (lanes - 1);
  if (position.row_stride && cols == lane_stride) { /* the lanes lie end to end, as the rows do */
    fold(totals.at, lanes * cols, lane * cols, values, (size_t)block->count);
    return;
  }
  for (int64_t row = 0; row < block->rows; row++, values += block->cols * size) {
    char *first = totals.at + row * totals.row_stride;
    if (position.col_stride)
      fold(first, lanes, lane, values, cols);
    else
      fold(first + lane * lane_stride * (size_t)size, cols, 0, values, cols);
    lane = (lane + (size_t)position.row_stride) & (lanes - 1);
  }
}

static void store_extract(const Driver *driver, const Store *store, const char *values,
                          const Block *block) {
  const CpuKernel *kernel = driver->kernel;
  const int64_t size = kernel->ports[store->access].size;
  Work *work = driver->work;
  const char *mask = spread(driver, kernel->steps.cursors[store->mask], block, true);
  work->extracted += kernel->loops->compress(work->bases[store->access] + work->extracted * size,
                                             values, (const uint8_t *)mask, block->count, size);
}

static bool run_block(const Driver *driver, const Block *block) {
  const CpuKernel *kernel = driver->kernel;
  const Stage *stage = kernel->stage;
  run_steps(driver, block, point_cursors(driver, block));
  if (stage->fault != NO_INSTRUCTION &&
      memchr(spread(driver, kernel->steps.cursors[stage->fault], block, true), true,
             (size_t)block->count))
    return false;
  for (int i = 0; i < stage->store_count; i++) {
    const Store *store = &stage->stores[i];
    char *values = spread(driver, kernel->steps.sources[i], block, false);
    if (store->kind == STORE_ELEMENTS)
      store_elements(driver, store->access, values, block);
    else if (store->kind == STORE_FOLD)
      store_fold(driver, store, values, block);
    else
      store_extract(driver, store, values, block);
  }
  return true;
}

static bool run_part_of_row(const Driver *driver, int64_t row, int64_t col, int64_t cols) {
  return run_block(driver, &(Block){row, col, 1, cols, cols, cols % GROUP == 0});
}

/* The elements before the last operand's next cache line. */
static int64_t misalignment(const Driver *driver, int64_t row) {
  const int access = driver->kernel->stage->access_count - 1;
  if (access < 0) return 0;
  const Plane plane = plane_at(driver->scratch->feeds[access].plane, row, 0);
  const int64_t size = driver->kernel->ports[access].size;
  return plane.col_stride == size ? (int64_t)(-(uintptr_t)plane.at % CACHE_LINE) / size : 0;
}

/* Where no harm comes of it, the odd ends of a row are whole groups that overlap the rest. */
static bool run_row(const Driver *driver, int64_t row, int64_t cols) {
  const CpuKernel *kernel = driver->kernel;
  const bool overlap = kernel->may_repeat && cols >= GROUP;
  int64_t col = overlap && cols >= WORTH_ALIGNING ? misalignment(driver, row) : 0;
  if (col && !run_part_of_row(driver, row, 0, GROUP)) return false;
  for (int64_t count; (count = min64(kernel->block, (cols - col) & -GROUP)) > 0; col += count)
    if (!run_part_of_row(driver, row, col, count)) return false;
  if (col == cols) return true;
  return overlap ? run_part_of_row(driver, row, cols - GROUP, GROUP)
                 : run_part_of_row(driver, row, col, cols - col);
}

static bool run_short_rows(const Driver *driver, int64_t rows, int64_t cols) {
  const int64_t fitting = driver->kernel->block / cols, whole = GROUP / gcd64(GROUP, cols);
  const int64_t step = fitting >= whole ? fitting - fitting % whole : fitting;
  for (int64_t row = 0; row < rows; row += step) {
    const int64_t taken = min64(step, rows - row), count = taken * cols;
    const Block block = {row,
                         0,
                         taken,
                         cols,
                         count,
                         count % GROUP == 0,
                         taken > 1 && (rows - row) * cols >= count + GROUP};
    if (!run_block(driver, &block)) return false;
  }
  return true;
}

bool run_rectangle(const CpuKernel *kernel, Scratch *scratch, Work *work, int64_t rows,
                   int64_t cols) {
  const Driver driver = {kernel, atomic_load_explicit(&kernel->tier, memory_order_acquire), scratch,
                         work};
  if (rows > 1 && cols < SHORT_ROW && cols <= kernel->block)
    return run_short_rows(&driver, rows, cols);
  for (int64_t row = 0; row < rows; row++)
    if (!run_row(&driver, row, cols)) return false;
  return true;
}
