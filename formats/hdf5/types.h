/* HDF5's types and dataspaces, and ours. For use within a session's work. */
#pragma once

#include "core/dtype.h"
#include "core/window.h"
#include "formats/hdf5/session.h"

typedef struct StoredType {
  Dtype dtype; /* what it reads as */
  bool big_endian;
  bool half_pair; /* a complex number of two float16, yet to be widened */
  int64_t bytes;  /* of a string, which reads as one more axis of uint8; else 0 */
  hid_t plain;    /* held: the type to ask the library for */
  bool is_plain;  /* as stored, so that its bytes need no converting */
} StoredType;

/* Gives up, naming the type, if we have none like it. */
StoredType stored_type(hid_t type);
/* A held type for a dtype, as h5py writes it. */
hid_t type_of_dtype(Dtype dtype);
/* A held type for complex128, with the names that another compound gives its parts. */
hid_t wide_complex_like(hid_t compound);

Shape shape_of_space(hid_t space);
/* Both are held. The second has a box of step 1 selected. */
hid_t space_of_shape(const Shape *shape);
hid_t space_with_box(const Shape *shape, const Window *box);

/* Sizes and indices as the library takes them. */
typedef struct Sizes {
  hsize_t dims[MAX_RANK];
} Sizes;

Sizes sizes_of_shape(const Shape *shape);
Sizes start_of_box(const Window *box);

/* A shape for the chunks of a tensor that has none: runs in C order that fit the L2 cache. */
Shape natural_chunk(const Shape *shape, int64_t element_size);
