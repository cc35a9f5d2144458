/* Walks a window as slices, and a slice whose operands lie in two orders as tiles. */
#include "backends/cpu/kernel.h"

/* An operand whose neighbours lie down the columns would touch a cache line for each element. */
static bool runs_across(Plane plane, int size) {
  return abs64(plane.row_stride) == size && abs64(plane.col_stride) >= CACHE_LINE;
}

/* What a slot holds of a constant stays true from slice to slice, and from run to run. */
static void aim_feed(const CpuKernel *kernel, Scratch *scratch, int operand, Plane plane) {
  Feed *feed = &scratch->feeds[operand];
  if (!kernel->ports[operand].constant || plane.row_stride != feed->plane.row_stride ||
      plane.col_stride != feed->plane.col_stride)
    feed->held.count = 0;
  feed->plane = plane;
}

static bool run_tile(const CpuKernel *kernel, Scratch *scratch, Work *work, int64_t row,
                     int64_t col, int64_t rows, int64_t cols) {
  for (int i = 0; i < work->walk.width; i++) {
    const Plane plane = plane_at(scratch->planes[i], row, col);
    const Port *port = &kernel->ports[i];
    aim_feed(kernel, scratch, i, plane);
    if (!port->tile || !runs_across(plane, port->size)) continue;
    scratch->feeds[i].plane =
        (Plane){(char *)scratch + port->tile, cols * port->size + CACHE_LINE, port->size};
    kernel->loops->copy(scratch->feeds[i].plane, plane, rows, cols, port->size);
  }
  return run_rectangle(kernel, scratch, work, rows, cols);
}

static bool run_tiles(const CpuKernel *kernel, Scratch *scratch, Work *work, int64_t rows,
                      int64_t cols) {
  for (int i = 0; i < work->walk.width; i++) scratch->planes[i] = scratch->feeds[i].plane;
  for (int64_t col = 0; col < cols; col += kernel->tile_cols)
    for (int64_t row = 0; row < rows; row += TILE_ROWS)
      if (!run_tile(kernel, scratch, work, row, col, min64(TILE_ROWS, rows - row),
                    min64(kernel->tile_cols, cols - col)))
        return false;
  return true;
}

static bool run_slice(const CpuKernel *kernel, Scratch *scratch, Work *work, int64_t first_col) {
  const Walk *walk = &work->walk;
  const int64_t rows = walk->counts[walk->rank - 2],
                cols = walk->counts[walk->rank - 1] - first_col;
  const int64_t *row_strides = walk_strides(walk, walk->rank - 2);
  const int64_t *col_strides = walk_strides(walk, walk->rank - 1);
  bool tiled = false;
  for (int i = 0; i < walk->width; i++) {
    const Plane plane = {work->bases[i] + walk->offsets[i] + first_col * col_strides[i],
                         row_strides[i], col_strides[i]};
    aim_feed(kernel, scratch, i, plane);
    tiled |= kernel->ports[i].tile && runs_across(plane, kernel->ports[i].size);
  }
  return tiled && rows >= FEWEST_TILE_ROWS && cols > MAX_LANES
             ? run_tiles(kernel, scratch, work, rows, cols)
             : run_rectangle(kernel, scratch, work, rows, cols);
}

bool run_slices(const CpuKernel *kernel, Scratch *scratch, Work *work, int64_t first_col) {
  int64_t index[MAX_RANK];
  for (int axis = 0; axis < work->walk.rank - 2; axis++) index[axis] = 0;
  bool sound;
  do sound = run_slice(kernel, scratch, work, first_col);
  while (sound && work->walk.rank > 2 && walk_next_slice(&work->walk, index));
  return sound;
}
