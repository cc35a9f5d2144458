#include "core/shape.h"

#include <inttypes.h>
#include <stdckdint.h>
#include <stdio.h>
#include <string.h>

#include "core/arithmetic.h"

bool shape_is_sane(const Shape *shape) {
  int64_t count = 1;
  for (int axis = 0; axis < shape->rank; axis++) {
    const int64_t size = shape->dims[axis];
    if (size < 0 || ckd_mul(&count, count, max64(size, 1))) return false;
  }
  return count <= MAX_ELEMENTS;
}

int64_t shape_count(const Shape *shape) {
  int64_t count = 1;
  for (int axis = 0; axis < shape->rank; axis++) count *= shape->dims[axis];
  return count;
}

bool shape_equal(const Shape *a, const Shape *b) {
  return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims) == 0;
}

bool shape_broadcast(const Shape *a, const Shape *b, Shape *result) {
  if (a->rank < b->rank) return shape_broadcast(b, a, result);
  Shape both = *a;
  int64_t *aligned = both.dims + (a->rank - b->rank);
  for (int axis = 0; axis < b->rank; axis++) {
    if (aligned[axis] == 1) aligned[axis] = b->dims[axis];
    if (b->dims[axis] != 1 && b->dims[axis] != aligned[axis]) return false;
  }
  *result = both;
  return true;
}

Label shape_label(const Shape *shape) {
  Label label = {"("};
  size_t length = 1;
  for (int axis = 0; axis < shape->rank && length < sizeof label.text - 32; axis++)
    length += (size_t)snprintf(label.text + length, sizeof label.text - length, "%s%" PRId64,
                               axis ? ", " : "", shape->dims[axis]);
  snprintf(label.text + length, sizeof label.text - length, shape->rank == 1 ? ",)" : ")");
  return label;
}

void strides_in_c_order(const Shape *shape, int64_t element_size, int64_t *strides) {
  for (int axis = shape->rank - 1; axis >= 0; axis--) {
    strides[axis] = element_size;
    element_size *= max64(shape->dims[axis], 1);
  }
}

bool strides_are_c_order(const Shape *shape, int64_t element_size, const int64_t *strides) {
  for (int axis = shape->rank - 1; axis >= 0; axis--) {
    if (shape->dims[axis] > 1 && strides[axis] != element_size) return false;
    element_size *= max64(shape->dims[axis], 1);
  }
  return true;
}

void strides_order(int rank, const int64_t *strides, int *axes) {
  for (int axis = 0; axis < rank; axis++) {
    int at = axis;
    for (; at > 0 && abs64(strides[axes[at - 1]]) < abs64(strides[axis]); at--)
      axes[at] = axes[at - 1];
    axes[at] = axis;
  }
}

void strides_in_order(const Shape *shape, int64_t element_size, const int *axes, int64_t *strides) {
  for (int level = shape->rank - 1; level >= 0; level--) {
    strides[axes[level]] = element_size;
    element_size *= max64(shape->dims[axes[level]], 1);
  }
}
