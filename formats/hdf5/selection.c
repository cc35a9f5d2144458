#include "formats/hdf5/selection.h"

int unlimited_axis(hid_t selection, Hyperslab *slab) {
  if (h5.H5Sget_select_type(selection) != H5S_SEL_HYPERSLABS ||
      h5.H5Sis_regular_hyperslab(selection) <= 0)
    return -1;
  checked(
      h5.H5Sget_regular_hyperslab(selection, slab->start, slab->stride, slab->count, slab->block));
  int axis = (int)checked(h5.H5Sget_simple_extent_dims(selection, nullptr, nullptr)) - 1;
  while (axis >= 0 && slab->count[axis] != H5S_UNLIMITED && slab->block[axis] != H5S_UNLIMITED)
    axis--;
  return axis;
}

hsize_t selected_along(const Hyperslab *slab, int axis, const Shape *shape) {
  const hsize_t size = axis < shape->rank ? (hsize_t)shape->dims[axis] : 0;
  const hsize_t span = size > slab->start[axis] ? size - slab->start[axis] : 0;
  const hsize_t block = slab->block[axis], stride = slab->stride[axis];
  if (block == H5S_UNLIMITED || stride == 0) return span;
  return span / stride * block + (span % stride < block ? span % stride : block);
}

bool selection_box(hid_t selection, const Shape *shape, Window *box) {
  window_whole(shape, box);
  if (h5.H5Sget_select_type(selection) == H5S_SEL_ALL) return true;
  Sizes first, last;
  if (checked(h5.H5Sget_simple_extent_dims(selection, nullptr, nullptr)) != shape->rank)
    return false;
  checked(h5.H5Sget_select_bounds(selection, first.dims, last.dims));
  for (int axis = 0; axis < shape->rank; axis++) {
    if (last.dims[axis] >= (hsize_t)shape->dims[axis]) return false;
    box->axes[axis] = (Range){(int64_t)first.dims[axis], (int64_t)last.dims[axis] + 1, 1};
  }
  return true;
}
