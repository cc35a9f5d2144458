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
  /* What point_cursors found for the block in hand. */
  int direct_count, prefetched_count; /* in the scratch's lists */
  int signals[SIGNAL_COUNT];
  bool all_stored;                   /* the steps leave every result in its place */
  bool copies_by_row, copies_by_col; /* the next block that way needs new copies in slots */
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

static void point_at_memory(Driver *driver, int access, Plane plane) {
  const Port *port = &driver->kernel->ports[access];
  driver->scratch->cursors[access] = (Cursor){plane.at, (size_t)port->size * GROUP};
  driver->scratch->direct[driver->direct_count++] = access;
  if (port->beyond_cache && port->role == ROLE_LOAD)
    driver->scratch->prefetched[driver->prefetched_count++] = access;
}

static void load_into_slot(Driver *driver, int access, Plane plane, const Block *block) {
  const Port *port = &driver->kernel->ports[access];
  Feed *feed = &driver->scratch->feeds[access];
  const bool uniform = plane.col_stride == 0 && (block->rows == 1 || plane.row_stride == 0);
  const Plane slot = packed(slot_of(driver, access), block, port->size);
  const int64_t rows = uniform ? 1 : block->rows, cols = uniform ? GROUP : block->cols;
  driver->scratch->cursors[access] = (Cursor){slot.at, uniform ? 0 : (size_t)port->size * GROUP};
  driver->copies_by_row |= plane.row_stride != 0;
  driver->copies_by_col |= plane.col_stride != 0;
  if (feed->held == plane.at && feed->held_count >= block->count && feed->held_cols == cols) return;
  feed->held = plane.at, feed->held_count = block->count, feed->held_cols = cols;
  if (port->role == ROLE_INDEX)
    driver->kernel->loops->count((int64_t *)slot.at, plane, rows, cols);
  else
    driver->kernel->loops->copy(slot, plane, rows, cols, port->size);
}

static void point_store(Driver *driver, int access, Plane plane, const Block *block) {
  const Port *port = &driver->kernel->ports[access];
  /* What the last group writes beyond the block, the next block writes again. */
  const bool may_spill_over = block->overread && driver->kernel->may_repeat && !port->beyond_cache;
  bool direct = (block->whole || may_spill_over) && is_dense(plane, block, port->size);
  if (direct && port->beyond_cache) {
    const int store = access - driver->kernel->stage->load_count;
    direct = store < STREAMED_STORES && (driver->tier->streamable >> store & 1) &&
             (uintptr_t)plane.at % STREAM_ALIGNMENT == 0;
    driver->signals[SIGNAL_STREAMS] |= direct << store % STREAMED_STORES;
    driver->copies_by_row |= plane.row_stride % STREAM_ALIGNMENT != 0;
  }
  driver->all_stored &=
      direct && driver->kernel->steps.sources[access - driver->kernel->stage->load_count] == access;
  if (direct)
    point_at_memory(driver, access, plane);
  else
    driver->scratch->cursors[access].at = slot_of(driver, access);
}

static void point_cursors(Driver *driver, const Block *block) {
  driver->direct_count = driver->prefetched_count = driver->signals[SIGNAL_STREAMS] = 0;
  driver->copies_by_row = driver->copies_by_col = false;
  driver->all_stored = driver->kernel->stores_only_elements;
  for (int i = 0; i < driver->kernel->stage->access_count; i++) {
    const Port *port = &driver->kernel->ports[i];
    if (port->role == ROLE_OTHER) continue;
    const Plane plane = block_plane(driver, i, block);
    if (port->role == ROLE_STORE)
      point_store(driver, i, plane, block);
    else if (port->role == ROLE_LOAD && is_dense(plane, block, port->size) &&
             (block->whole || block->overread))
      point_at_memory(driver, i, plane);
    else
      load_into_slot(driver, i, plane, block);
  }
}

/* For a block like the last one, so many rows or columns on. */
static void move_cursors(Driver *driver, const Block *block, int64_t rows, int64_t cols) {
  if (rows ? driver->copies_by_row : driver->copies_by_col) {
    point_cursors(driver, block);
    return;
  }
  for (int i = 0; i < driver->direct_count; i++) {
    const int access = driver->scratch->direct[i];
    const Plane *plane = &driver->scratch->feeds[access].plane;
    driver->scratch->cursors[access].at += rows * plane->row_stride + cols * plane->col_stride;
  }
}

/* The block's elements side by side, even where the cursor repeats one group. */
static char *spread(const Driver *driver, int cursor, const Block *block, bool is_mask) {
  const CpuKernel *kernel = driver->kernel;
  const Cursor from = driver->scratch->cursors[cursor];
  if (from.stride) return from.at;
  const int size = kernel->steps.places[cursor].size;
  char *slot = (char *)driver->scratch + kernel->spare + (is_mask ? 0 : kernel->long_block);
  kernel->loops->copy((Plane){slot, 0, size}, (Plane){from.at}, 1, block->count, size);
  return slot;
}

static void run_gather(const Driver *driver, const Step *step, const Block *block) {
  const Instruction *gather = &driver->kernel->stage->instructions[step->source];
  const Loops *loops = driver->kernel->loops;
  const Cursor indices = driver->scratch->cursors[step->uses[1]];
  const int64_t size = driver->kernel->steps.places[step->uses[0]].size,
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

/* Asks for some elements of a later block. */
static inline void prefetch(const Driver *driver, size_t first, size_t end) {
  for (int i = 0; i < driver->prefetched_count; i++) {
    const Cursor cursor = driver->scratch->cursors[driver->scratch->prefetched[i]];
    const char *ahead = cursor.at + PREFETCH_DISTANCE;
    for (size_t at = first * cursor.stride; at < end * cursor.stride; at += CACHE_LINE) {
      __builtin_prefetch(ahead + at);
      __asm__ volatile(""); /* or GCC finds that the loop does nothing, and removes it */
    }
  }
}

/* The prefetches are spread between the steps, or memory and arithmetic would take turns. */
static void run_steps(Driver *driver, const Tier *tier, const Block *block) {
  const size_t groups = (size_t)(block->count + GROUP - 1) / GROUP;
  size_t asked = tier->prefetches ? 0 : groups, owed = (size_t)tier->step_count - 1;
  for (const Step *step = tier->steps; step < tier->steps + tier->step_count; step++) {
    if (asked < groups) {
      const size_t first = asked;
      for (owed += groups; owed >= (size_t)tier->step_count; owed -= (size_t)tier->step_count)
        asked++;
      prefetch(driver, first, asked);
    }
    if (step->loop)
      step->loop(groups, driver->scratch->cursors, step->uses ? step->uses : driver->signals);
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
  const Steps *steps = &driver->kernel->steps;
  const FoldStep fold = steps->folds[store - stage->stores];
  const int64_t value_size = steps->places[steps->sources[store - stage->stores]].size;
  const int64_t size = driver->kernel->ports[store->access].size;
  const Plane totals = block_plane(driver, store->access, block);
  const Plane position = block_plane(driver, stage->access_count, block);
  const size_t lanes = (size_t)driver->work->fold_lanes, cols = (size_t)block->cols;
  const size_t lane_stride = (size_t)driver->work->lane_stride;
  size_t lane = (uintptr_t)position.at & (lanes - 1);
  if (position.row_stride && cols == lane_stride) { /* the lanes lie end to end, as the rows do */
    fold.loop(totals.at, lanes * cols, lane * cols, values, (size_t)block->count, fold.k);
    return;
  }
  for (int64_t row = 0; row < block->rows; row++, values += block->cols * value_size) {
    char *first = totals.at + row * totals.row_stride;
    if (position.col_stride)
      fold.loop(first, lanes, lane, values, cols, fold.k);
    else
      fold.loop(first + lane * lane_stride * (size_t)size, cols, 0, values, cols, fold.k);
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

static bool has_fault(const Driver *driver, const Block *block) {
  const int fault = driver->kernel->stage->fault;
  if (fault == NO_INSTRUCTION) return false;
  const Cursor flags = driver->scratch->cursors[driver->kernel->steps.cursors[fault]];
  return flags.stride ? memchr(flags.at, true, (size_t)block->count) != NULL : *flags.at;
}

static void store_results(const Driver *driver, const Block *block) {
  const Stage *stage = driver->kernel->stage;
  for (int i = 0; i < stage->store_count; i++) {
    const Store *store = &stage->stores[i];
    char *values = spread(driver, driver->kernel->steps.sources[i], block, false);
    if (store->kind == STORE_ELEMENTS)
      store_elements(driver, store->access, values, block);
    else if (store->kind == STORE_FOLD)
      store_fold(driver, store, values, block);
    else
      store_extract(driver, store, values, block);
  }
}

/* One loop from memory to memory keeps nothing in the L1 cache. */
static bool needs_no_blocks(const Driver *driver) {
  return driver->tier->keeps_nothing && driver->all_stored && !driver->copies_by_col;
}

/* Runs `count` equal blocks, each below the last or else to its right. */
static bool run_blocks(Driver *driver, Block block, int64_t count, bool downwards) {
  const int64_t rows = downwards ? block.rows : 0, cols = downwards ? 0 : block.cols;
  point_cursors(driver, &block);
  if (!downwards && needs_no_blocks(driver)) block.count = block.cols *= count, count = 1;
  for (;; move_cursors(driver, &block, rows, cols)) {
    run_steps(driver, driver->tier, &block);
    if (driver->signals[SIGNAL_REDO]) run_steps(driver, &driver->kernel->interpreter, &block);
    driver->signals[SIGNAL_REDO] = false;
    if (has_fault(driver, &block)) return false;
    if (!driver->all_stored) store_results(driver, &block);
    if (--count == 0) return true;
    block.row += rows, block.col += cols;
  }
}

/* Rows that are cut at the same columns. */
typedef struct Band {
  int64_t row, rows;
} Band;

/* Runs `count` blocks of `cols` along the band, each down all its rows before the next. */
static bool run_columns(Driver *driver, Band band, int64_t col, int64_t cols, int64_t count) {
  Block block = {band.row, col, 1, cols, cols, cols % GROUP == 0};
  if (band.rows == 1) return run_blocks(driver, block, count, false);
  for (; count; count--, block.col += cols)
    if (!run_blocks(driver, block, band.rows, true)) return false;
  return true;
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
static bool run_band(Driver *driver, Band band, int64_t cols) {
  const int64_t block = driver->tier->block;
  const bool overlap = driver->kernel->may_repeat && cols >= GROUP;
  int64_t col = overlap && cols >= WORTH_ALIGNING ? misalignment(driver, band.row) : 0;
  if (col && !run_columns(driver, band, 0, GROUP, 1)) return false;
  const int64_t full = (cols - col) & -block, rest = (cols - col - full) & -GROUP;
  if (full && !run_columns(driver, band, col, block, full >> __builtin_ctzll((uint64_t)block)))
    return false;
  if (rest && !run_columns(driver, band, col + full, rest, 1)) return false;
  col += full + rest;
  if (col == cols) return true;
  return overlap ? run_columns(driver, band, cols - GROUP, GROUP, 1)
                 : run_columns(driver, band, col, cols - col, 1);
}

/* Several rows at a time save setting up each short one, and keep what they share in the L1 cache.
 */
static int64_t band_height(const Driver *driver, int64_t cols) {
  const CpuKernel *kernel = driver->kernel;
  if (stage_extracts(kernel->stage)) return 1;
  if (cols <= driver->tier->block) return cols % GROUP ? BAND_ROWS : INT64_MAX;
  int64_t shared = 0, own = 0;
  for (int i = 0; i < kernel->stage->access_count; i++) {
    const Plane plane = driver->scratch->feeds[i].plane;
    if (plane.col_stride && kernel->ports[i].role != ROLE_OTHER)
      *(plane.row_stride ? &own : &shared) += kernel->ports[i].size;
  }
  return shared >= own ? BAND_ROWS : 1;
}

/* Very short rows always gain by it; longer ones if no operand then has to be copied each time. */
static bool lays_rows_end_to_end(const Driver *driver, int64_t rows, int64_t cols) {
  enum { BLOCKS_TO_REPAY_A_COPY = 8 };
  const CpuKernel *kernel = driver->kernel;
  const int64_t block = driver->tier->block;
  if (cols < SHORT_ROW) return cols <= block;
  const bool needs_whole = kernel->streams || !kernel->may_repeat;
  if (cols * max64(needs_whole ? GROUP / gcd64(GROUP, cols) : 0, 2) > block) return false;
  const bool repays = rows * cols >= BLOCKS_TO_REPAY_A_COPY * block &&
                      (cols % GROUP || kernel->stage->fold_axis != NO_AXIS);
  for (int i = 0; i < kernel->stage->access_count; i++) {
    const Port *port = &kernel->ports[i];
    const Plane plane = driver->scratch->feeds[i].plane;
    const bool dense = is_dense(plane, &(Block){.rows = 2, cols}, port->size);
    if (port->role != ROLE_OTHER && !dense && !(repays && plane.row_stride == 0)) return false;
  }
  return true;
}

static bool run_short_rows(Driver *driver, int64_t rows, int64_t cols) {
  const int64_t fitting = driver->tier->block / cols, whole = GROUP / gcd64(GROUP, cols);
  const int64_t step = fitting >= whole ? fitting - fitting % whole : fitting;
  const int64_t inner =
      max64(rows - divide_up(GROUP, cols), 0) / step; /* blocks with a group to spare */
  if (inner &&
      !run_blocks(driver,
                  (Block){0, 0, step, cols, step * cols, step * cols % GROUP == 0, step > 1}, inner,
                  true))
    return false;
  for (int64_t row = inner * step; row < rows; row += step) {
    const int64_t taken = min64(step, rows - row), count = taken * cols;
    if (!run_blocks(driver, (Block){row, 0, taken, cols, count, count % GROUP == 0}, 1, true))
      return false;
  }
  return true;
}

bool run_rectangle(const CpuKernel *kernel, Scratch *scratch, Work *work, int64_t rows,
                   int64_t cols) {
  if (kernel->may_only_move && move_rectangle(kernel, scratch, work, rows, cols)) return true;
  Driver driver = {kernel, atomic_load_explicit(&kernel->tier, memory_order_acquire), scratch,
                   work};
  if (rows > 1 && lays_rows_end_to_end(&driver, rows, cols))
    return run_short_rows(&driver, rows, cols);
  if (rows == 1 && cols % GROUP == 0 && cols <= min64(driver.tier->block, WORTH_ALIGNING))
    return run_blocks(&driver, (Block){0, 0, 1, cols, cols, true}, 1, false);
  const int64_t height = rows > 1 ? min64(band_height(&driver, cols), rows) : 1;
  for (int64_t row = 0; row < rows; row += height)
    if (!run_band(&driver, (Band){row, min64(height, rows - row)}, cols)) return false;
  return true;
}
