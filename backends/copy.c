#include "backends/copy.h"

#include "core/walk.h"
#include "ops/loops.h"

void copy_view(const Shape *shape, char *to, const int64_t *to_strides, char *from,
               const int64_t *from_strides, int64_t size) {
  int order[MAX_RANK];
  int64_t offsets[2] = {}, strides[MAX_RANK][2], index[MAX_RANK] = {};
  Walk walk = {shape->rank, 2, NO_AXIS, .offsets = offsets, *strides};
  strides_order(shape->rank, to_strides, order);
  for (int level = 0; level < shape->rank; level++) {
    walk.counts[level] = shape->dims[order[level]];
    strides[level][0] = to_strides[order[level]];
    strides[level][1] = from_strides[order[level]];
  }
  walk_collapse(&walk);
  const int64_t *rows = strides[walk.rank - 2], *cols = strides[walk.rank - 1];
  do
    loops_for_this_cpu()->copy((Plane){to + offsets[0], rows[0], cols[0]},
                               (Plane){from + offsets[1], rows[1], cols[1]},
                               walk.counts[walk.rank - 2], walk.counts[walk.rank - 1], size);
  while (walk_next_slice(&walk, index));
}
