/* A stage that only moves elements needs no blocks: each row goes straight to its place. */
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

/* Whether a store takes each row whole from a table, at an index that is in memory. */
static const Instruction *row_gather(const CpuKernel *kernel, const Scratch *scratch) {
  const Stage *stage = kernel->stage;
  const int lanes = stage->accesses[stage->stores->access].lanes;
  const Instruction *first = &stage->instructions[stage->stores->values[0]];
  for (int lane = 0; lane < lanes; lane++) {
    const Instruction *gather = &stage->instructions[stage->stores->values[lane]];
    if (gather->kind != INSTRUCTION_GATHER || gather->lane != lane ||
        gather->access != first->access || gather->operands[0] != first->operands[0])
      return NULL;
  }
  const int index = kernel->steps.cursors[first->operands[0]];
  const bool loaded = index < stage->load_count && kernel->ports[index].role == ROLE_LOAD;
  return loaded && scratch->feeds[index].plane.col_stride == 0 &&
                 stage->accesses[first->access].lanes == lanes
             ? first
             : NULL;
}

static bool take_rows(const CpuKernel *kernel, const Scratch *scratch, const Work *work,
                      int64_t rows, int64_t cols) {
  const int store = kernel->stage->stores->access;
  const Instruction *gather = row_gather(kernel, scratch);
  if (!gather) return false;
  const Plane to = scratch->feeds[store].plane, table = scratch->feeds[gather->access].plane;
  const Plane indices = scratch->feeds[kernel->steps.cursors[gather->operands[0]]].plane;
  const int64_t size = kernel->ports[store].size, stride = work->gather_strides[gather->access];
  if (to.col_stride != size || table.col_stride != size) return false;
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

bool move_rectangle(const CpuKernel *kernel, const Scratch *scratch, const Work *work, int64_t rows,
                    int64_t cols) {
  const Stage *stage = kernel->stage;

  if (kernel->steps.step_count) return take_rows(kernel, scratch, work, rows, cols);
  const int source = kernel->steps.sources[0], store = stage->stores->access;
  const bool constant = kernel->steps.places[source].constant != NULL;
  if (!constant && kernel->ports[source].role != ROLE_LOAD) return false;
  const Plane to = scratch->feeds[store].plane;
  const Plane from = constant ? (Plane){scratch->cursors[source].at} : scratch->feeds[source].plane;
  if (!suits_moving(&kernel->ports[store], to, from, cols)) return false;
  move_plane(kernel, store, to, from, rows, cols);
  return true;
}
