#include "formats/runs.h"

static void add_outer_loop(Runs *runs, int64_t count, int64_t stride) {
  RunLoop *inner = runs->depth ? &runs->loops[runs->depth - 1] : nullptr;
  if (!inner && stride == runs->size)
    runs->size *= count;
  else if (inner && stride == inner->count * inner->stride)
    inner->count *= count;
  else
    runs->loops[runs->depth++] =
        (RunLoop){count, stride, inner ? inner->count * inner->packed_stride : runs->size};
}

void runs_of_region(const Window *region, const int64_t *strides, int64_t element_size,
                    Runs *runs) {
  int axes[MAX_RANK];
  strides_order(region->rank, strides, axes);
  runs->start = 0;
  runs->size = element_size;
  runs->depth = 0;
  for (int level = region->rank - 1; level >= 0; level--) {
    const Range range = region->axes[axes[level]];
    const int64_t stride = strides[axes[level]], count = range_count(range);
    runs->start += range.start * stride;
    if (count > 1) add_outer_loop(runs, count, range.step * stride);
  }
}
