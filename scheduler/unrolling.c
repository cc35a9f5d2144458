/* Pixels that become planes. A stage that reads R, G and B side by side but writes them far apart
 * would read every pixel once for each colour. With that axis written out as three roots, it reads
 * whole pixels, once. */
#include "scheduler/fuser.h"

enum { MOST_COLOURS = 4, FEWEST_ELEMENTS = 1024, MOST_INSTRUCTIONS = 200, FAR = 64 };

static bool crosses_records(const Stage *stage, int axis) {
  bool read_together = false;
  for (int i = 0; i < stage->access_count; i++) {
    const Access *access = &stage->accesses[i];
    const int64_t stride = abs64(access->strides[axis]);
    if (i >= stage->load_count && stride < FAR) return false;
    read_together |= i < stage->load_count && access->array && access->lanes == 1 &&
                     stride == access->size && shape_count(access->array->shape) >= FEWEST_ELEMENTS;
  }
  return read_together;
}

static int axis_to_unroll(const Stage *stage, const Root *roots, int count) {
  /* A fault's index would lose the axis. */
  if (stage->fold_axis != NO_AXIS || stage_extracts(stage) || stage->fault != NO_INSTRUCTION ||
      stage->space.rank != stage->shape->rank || stage->instruction_count > MOST_INSTRUCTIONS)
    return NO_AXIS;
  for (int i = 0; i < count; i++)
    if (roots[i].start || roots[i].run > 1) return NO_AXIS;
  for (int axis = 0; axis < stage->space.rank; axis++) {
    const int64_t size = stage->space.dims[axis];
    if (size > 1 && size <= MOST_COLOURS && crosses_records(stage, axis)) return axis;
  }
  return NO_AXIS;
}

void unroll_short_axis(Fuser *fuser, Stage *stage, const Root *roots, int count) {
  const int axis = axis_to_unroll(stage, roots, count);
  if (axis == NO_AXIS) return;
  const int size = (int)stage->space.dims[axis];
  Shape *plane = arena_copy(fuser->arena, stage->shape, sizeof *plane);
  plane->dims[axis] = 1;
  Root *unrolled = ARENA_NEW(fuser->arena, Root, count * size);
  for (int i = 0; i < count * size; i++) {
    unrolled[i] = roots[i / size];
    unrolled[i].shape = plane;
    unrolled[i].axis = axis;
    unrolled[i].start = i % size;
    unrolled[i].is_slice = true;
  }
  build_stage(fuser, stage, unrolled, count * size);
}
