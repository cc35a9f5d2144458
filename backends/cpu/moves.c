/* A stage that only moves elements, or only folds rows together, needs no blocks: each row goes
 * straight to its place. */
#include <string.h>

#include "backends/cpu/kernel.h"

static void move_plane(const CpuKernel *kernel, int store, Plane to, Plane from, int64_t rows,
                       int64_t cols) {
  const Port *port = &kernel->ports[store];
  if (!port->beyond_cache) {
    if (to.at != from.at) kernel->loops->copy(to, from, rows, cols, port->size);
    return;
  }
  for (int64_t row = 0; row < rows; row++)
    kernel->loops->stream(plane_at(to, row, 0).at, plane_at(from, row, 0).at,
                          (size_t)(cols * port->size));
}

static bool suits_moving(const Port *port, Plane to, Plane from, int64_t cols) {
  return !port->beyond_cache ||
         (to.col_stride == port->size && from.col_stride == port->size && cols >= GROUP);
}

/* Where each row comes whole from a table, at an index that is in memory. */
static bool take_rows(const CpuKernel *kernel, const Scratch *scratch, const Work *work,
                      int64_t rows, int64_t cols) {
  const int store = kernel->stage->stores->access;
  const Step *step = kernel->steps.steps;
  const Instruction *gather = &kernel->stage->instructions[step->source];
  if (step->uses[1] >= kernel->stage->load_count || kernel->ports[step->uses[1]].role != ROLE_LOAD)
    return false;
  const Plane to = scratch->feeds[store].plane, table = scratch->feeds[gather->access].plane;
  const Plane indices = scratch->feeds[step->uses[1]].plane;
  const int64_t size = kernel->ports[store].size, stride = work->gather_strides[gather->access];
  if (to.col_stride != size || table.col_stride != size || indices.col_stride) return false;
  const bool streams = kernel->ports[store].beyond_cache && cols >= GROUP;
  for (int64_t row = 0, index; row < rows; row++) {
    memcpy(&index, plane_at(indices, row, 0).at, sizeof index);
    char *place = plane_at(to, row, 0).at, *from = plane_at(table, row, 0).at + index * stride;
    if (streams)
      kernel->loops->stream(place, from, (size_t)(cols * size));
    else
      memcpy(place, from, (size_t)(cols * size));
  }
  return true;
}

/* All the rows go into one row of totals. */
static bool fold_down(const CpuKernel *kernel, const Work *work, Plane totals, Plane values,
                      int64_t rows, int64_t cols) {
  if (totals.row_stride || totals.col_stride != kernel->ports[kernel->stage->stores->access].size ||
      work->fold_lanes > 1 || !values.row_stride)
    return false;
  const FoldStep fold = kernel->steps.folds[0];
  const size_t ahead = kernel->prefetched_count ? (size_t)min64(kernel->lookahead / 4, cols) : 0;
  fold.loop(totals.at, (size_t)cols, 0, values.at, (size_t)(rows * cols),
            &(FoldExtras){fold.k, values.row_stride, ahead});
  return true;
}

/* Each row goes into totals of its own. */
static bool fold_each_row(const CpuKernel *kernel, const Work *work, Plane totals, Plane values,
                          Plane position, int64_t rows, int64_t cols) {
  if ((uintptr_t)position.at % (uintptr_t)work->fold_lanes) return false;
  const FoldStep fold = kernel->steps.folds[0];
  const FoldExtras extras = {fold.k, 0, kernel->prefetched_count ? (size_t)kernel->lookahead : 0};
  for (int64_t row = 0; row < rows; row++)
    fold.loop(plane_at(totals, row, 0).at, (size_t)work->fold_lanes, 0, plane_at(values, row, 0).at,
              (size_t)cols, &extras);
  return true;
}

bool fold_rectangle(const CpuKernel *kernel, const Scratch *scratch, const Work *work, int64_t rows,
                    int64_t cols) {
  const int source = kernel->steps.sources[0];
  if (source >= kernel->stage->load_count || kernel->ports[source].role != ROLE_LOAD) return false;
  const Plane values = scratch->feeds[source].plane,
              totals = scratch->feeds[kernel->stage->stores->access].plane,
              position = scratch->feeds[kernel->stage->access_count].plane;
  if (cols < GROUP || values.col_stride != kernel->ports[source].size) return false;
  return position.col_stride ? fold_each_row(kernel, work, totals, values, position, rows, cols)
                             : fold_down(kernel, work, totals, values, rows, cols);
}

bool move_rectangle(const CpuKernel *kernel, const Scratch *scratch, const Work *work, int64_t rows,
                    int64_t cols) {
  const Stage *stage = kernel->stage;

  if (kernel->steps.step_count) return take_rows(kernel, scratch, work, rows, cols);
  const int source = kernel->steps.sources[0], store = stage->stores->access;
  const bool constant = kernel->steps.places[source].constant != nullptr;
  if (!constant && kernel->ports[source].role != ROLE_LOAD) return false;
  const Plane to = scratch->feeds[store].plane;
  const Plane from = constant ? (Plane){scratch->cursors[source].at} : scratch->feeds[source].plane;
  if (!suits_moving(&kernel->ports[store], to, from, cols)) return false;
  move_plane(kernel, store, to, from, rows, cols);
  return true;
}
