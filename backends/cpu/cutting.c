/* Cuts a rectangle into blocks: either within its rows, or taking no notice of them. */
#include "backends/cpu/driver.h"

enum { SHORT_ROW = 2 * GROUP, LONG_ROW = 8 * GROUP, WORTH_ALIGNING = 32 * GROUP };

/* The elements before the last operand's next cache line, if it pays to start the blocks there. */
static int64_t misalignment(const Driver *driver, int64_t row, int64_t length) {
  if (!driver->kernel->may_repeat || length < WORTH_ALIGNING) return 0;
  const int access = driver->kernel->stage->access_count - 1;
  if (access < 0) return 0;
  const Plane plane = plane_at(driver->scratch->feeds[access].plane, row, 0);
  const int64_t size = driver->kernel->ports[access].size;
  return size && plane.col_stride == size ? (int64_t)(-(uintptr_t)plane.at % CACHE_LINE) / size : 0;
}

/* Where no harm comes of it, the odd ends of a run are whole groups that overlap the rest. */
static int64_t last_block_size(const Driver *driver, int64_t length, int64_t left) {
  return driver->kernel->may_repeat && length >= GROUP ? GROUP : left;
}

/* ---- Within the rows ------------------------------------------------------------------------- */

static bool run_down(Driver *driver, Block block, int64_t rows) {
  if (rows > 1 && block.count % GROUP == 0 && run_downwards(driver, block, 1, rows)) return true;
  for (; rows; rows--, block.row++)
    if (!run_block(driver, block)) return false;
  return true;
}

/* Each block goes down all the rows of a band before the next starts. */
static bool run_band(Driver *driver, int64_t row, int64_t rows) {
  const int64_t width = driver->width, longest = driver->tier->block;
  int64_t col = misalignment(driver, row, width);
  const int64_t end = col + ((width - col) & -GROUP);
  if (col && !run_down(driver, (Block){row, 0, GROUP}, rows)) return false;
  if (rows > 1 || end - col <= longest || !run_at_one_go(driver, (Block){row, col, end - col}))
    for (; col < end; col += longest)
      if (!run_down(driver, (Block){row, col, min64(longest, end - col)}, rows)) return false;
  const int64_t last = last_block_size(driver, width, width - end);
  return end == width || run_down(driver, (Block){row, width - last, last}, rows);
}

/* ---- Across them ----------------------------------------------------------------------------- */

/* How the operands go on from one row to the next. */
typedef struct Survey {
  bool stores_have_gaps, loads_have_gaps;
  bool spreads, repeats; /* a load has one element for each row, or one row for all */
  int64_t shared, own;   /* bytes for each element: of those that all rows have, and the others */
} Survey;

static Survey survey(const Driver *driver) {
  const CpuKernel *kernel = driver->kernel;
  Survey found = {};
  for (int i = 0; i < kernel->stage->access_count; i++) {
    const Port *port = &kernel->ports[i];
    const Plane plane = driver->scratch->feeds[i].plane;
    if (port->role == ROLE_OTHER) continue;
    if (plane.col_stride) *(plane.row_stride ? &found.own : &found.shared) += port->size;
    if (has_no_gaps(plane, driver->width)) continue;
    const bool is_load = port->role != ROLE_STORE;
    found.stores_have_gaps |= !is_load;
    found.loads_have_gaps |= is_load && plane.row_stride && plane.col_stride;
    found.repeats |= is_load && !plane.row_stride;
    found.spreads |= is_load && !plane.col_stride;
  }
  return found;
}

/* Where a block can be whole rows and whole groups, what it holds of a repeated row never moves. */
static int64_t wrapping_length(const Driver *driver, int64_t length) {
  const int64_t period = max64(driver->width / gcd64(GROUP, driver->width), 1) * GROUP;
  const int64_t longest = min64(driver->tier->block, round_up(length, GROUP));
  return period <= longest && longest < length ? longest - longest % period : longest;
}

static bool run_across(Driver *driver, const Survey *found, int64_t rows) {
  const int64_t width = driver->width, length = rows * width;
  /* Long rows are still taken one by one, so that only the group across each end needs copies. */
  const bool stops_at_row_ends =
      ((found->loads_have_gaps || found->spreads) && width >= LONG_ROW) ||
      (found->repeats && width > driver->kernel->long_block);
  driver->can_move = false;
  const int64_t longest = driver->wrapping = wrapping_length(driver, length);
  const int64_t head =
      length >= 4 * longest || driver->kernel->streams ? misalignment(driver, 0, length) : 0;
  if (head && !run_block(driver, (Block){0, 0, GROUP})) return false;
  int64_t left = length - head;
  Block block = {head / width, head % width, longest};
  const int64_t step = longest / width, times = left / longest;
  if (longest % width == 0 && times > 1 && run_downwards(driver, block, step, times))
    block.row += times * step, left -= times * longest;
  for (; left >= GROUP; left -= block.count, block.col += block.count) {
    if (block.col >= width) block.row += block.col / width, block.col %= width;
    block.count = min64(longest, left & -GROUP);
    if (stops_at_row_ends) block.count = clamp64((width - block.col) & -GROUP, GROUP, block.count);
    if (!run_block(driver, block)) return false;
  }
  const int64_t last = last_block_size(driver, length, left), start = length - last;
  return left == 0 || run_block(driver, (Block){start / width, start % width, last});
}

/* ---- The choice ------------------------------------------------------------------------------ */

/* What the rows share stays in the L1 cache for a band. But if it is streamed, each row of a band
 * must start on a cache line. */
static bool gains_by_bands(const Driver *driver, const Survey *found) {
  const CpuKernel *kernel = driver->kernel;
  const int64_t weight = kernel->streams && driver->width % STREAM_ALIGNMENT ? 2 : 1;
  return found->shared > weight * found->own && driver->width > kernel->long_block &&
         !stage_extracts(kernel->stage);
}

/* A block for each row costs more than copies where rows are short. An odd end costs more still
 * where it cannot overlap the rest, and streaming wants whole cache lines. */
static bool gains_by_wrapping(const Driver *driver, const Survey *found) {
  const CpuKernel *kernel = driver->kernel;
  const int64_t width = driver->width;
  if (width < SHORT_ROW) return true;
  if (found->stores_have_gaps) return false;
  if (width % GROUP && (kernel->streams || !kernel->may_repeat)) return true;
  if (found->loads_have_gaps) return false;
  if (found->spreads) return width < LONG_ROW;
  if (kernel->streams && width < WORTH_ALIGNING) return true;
  return (width % GROUP || kernel->stage->fold_axis != NO_AXIS) && 2 * width <= driver->tier->block;
}

static void aim_prefetches(const Driver *driver, int64_t rows, int64_t band) {
  const CpuKernel *kernel = driver->kernel;
  const int64_t ahead =
      band > 1 ? max64(kernel->lookahead / band, driver->tier->block) : kernel->lookahead;
  for (const int *load = kernel->prefetched; load < kernel->prefetched + kernel->prefetched_count;
       load++)
    driver->scratch->hints[*load].ahead =
        prefetch_distance(driver->scratch->feeds[*load].plane, rows, driver->width, band, ahead);
}

static bool run_rows(Driver *driver, int64_t rows) {
  const Survey found = survey(driver);
  const int64_t height = gains_by_bands(driver, &found) ? BAND_ROWS : 1;
  aim_prefetches(driver, rows, height);
  if (height == 1 && gains_by_wrapping(driver, &found)) return run_across(driver, &found, rows);
  for (int64_t row = 0; row < rows; row += height)
    if (!run_band(driver, row, min64(height, rows - row))) return false;
  return true;
}

bool run_rectangle(const CpuKernel *kernel, Scratch *scratch, Work *work, int64_t rows,
                   int64_t cols) {
  if (kernel->may_only_move && move_rectangle(kernel, scratch, work, rows, cols)) return true;
  if (kernel->may_only_fold && fold_rectangle(kernel, scratch, work, rows, cols)) return true;
  const Tier *tier = kernel->nests ? &kernel->interpreter
                                   : atomic_load_explicit(&kernel->tier, memory_order_acquire);
  Driver driver = {kernel, tier, scratch, work, cols};
  if (rows > 1) return run_rows(&driver, rows);
  aim_prefetches(&driver, 1, 1);
  return run_band(&driver, 0, 1);
}
