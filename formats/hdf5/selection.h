/* Which elements of a dataspace are selected. For use within a session's work. */
#pragma once

#include "formats/hdf5/types.h"

typedef struct Hyperslab {
  hsize_t start[MAX_RANK], stride[MAX_RANK], count[MAX_RANK], block[MAX_RANK];
} Hyperslab;

/* The axis along which a selection grows with its dataset, or -1. */
int unlimited_axis(hid_t selection, Hyperslab *slab);

/* How many indices of an unlimited axis are selected, as far as the dataset has grown. */
hsize_t selected_along(const Hyperslab *slab, int axis, const Shape *shape);

/* The box around a selection that is not unlimited; false if it reaches outside the shape. */
bool selection_box(hid_t selection, const Shape *shape, Window *box);
