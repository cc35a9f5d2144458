#include "formats/hdf5/types.h"

#include "formats/dense_source.h"

static_assert(H5S_MAX_RANK <= MAX_RANK, "any dataspace fits a Shape");

/* ---- Making types ---------------------------------------------------------------------------- */

enum { HALF_BIAS = 15, SINGLE_BIAS = 127 };

static void resize(hid_t type, size_t size) {
  checked(h5.H5Tset_precision(type, 8 * size));
  checked(h5.H5Tset_size(type, size));
}

static hid_t number_type(Dtype dtype, bool big_endian) {
  const size_t size = (size_t)dtype_size(dtype);
  const bool is_float = dtype_is(dtype, KIND_FLOAT);
  const hid_t type = held(h5.H5Tcopy(!is_float   ? *h5.H5T_STD_U8LE_g
                                     : size == 8 ? *h5.H5T_IEEE_F64LE_g
                                                 : *h5.H5T_IEEE_F32LE_g));
  if (is_float && size == 2) {
    const size_t fraction = dtype == GRAPHRUN_FLOAT16 ? 10 : 7;
    checked(h5.H5Tset_fields(type, 15, fraction, 15 - fraction, 0, fraction));
    checked(h5.H5Tset_ebias(type, dtype == GRAPHRUN_FLOAT16 ? HALF_BIAS : SINGLE_BIAS));
  }
  resize(type, size);
  if (dtype_is(dtype, KIND_SIGNED)) checked(h5.H5Tset_sign(type, H5T_SGN_2));
  checked(h5.H5Tset_order(type, big_endian ? H5T_ORDER_BE : H5T_ORDER_LE));
  return type;
}

static hid_t bool_type(void) {
  const hid_t type = held(h5.H5Tenum_create(number_type(GRAPHRUN_INT8, false)));
  checked(h5.H5Tenum_insert(type, "FALSE", &(int8_t){}));
  checked(h5.H5Tenum_insert(type, "TRUE", &(int8_t){1}));
  return type;
}

typedef const char *const PartNames[2];

static PartNames part_names[] = {{"r", "i"}, {"real", "imag"}, {"re", "im"}};

static hid_t pair_type(PartNames names, Dtype part, bool big_endian) {
  const size_t size = (size_t)dtype_size(part);
  const hid_t type = held(h5.H5Tcreate(H5T_COMPOUND, 2 * size));
  for (size_t i = 0; i < 2; i++)
    checked(h5.H5Tinsert(type, names[i], i * size, number_type(part, big_endian)));
  return type;
}

hid_t type_of_dtype(Dtype dtype) {
  if (dtype == GRAPHRUN_BOOL) return bool_type();
  return dtype_is(dtype, KIND_COMPLEX)
             ? pair_type(part_names[0], dtype_part(dtype), MACHINE_IS_BIG_ENDIAN)
             : number_type(dtype, MACHINE_IS_BIG_ENDIAN);
}

/* ---- Recognising types ----------------------------------------------------------------------- */

[[noreturn]] static void refuse(const char *what) {
  give_up("holds %s, which graphrun does not compute on", what);
}

static bool is_number(hid_t type) {
  const H5T_class_t class = h5.H5Tget_class(type);
  return class == H5T_INTEGER || class == H5T_FLOAT;
}

/* An odd size or precision reads as the next type that holds it. */
static StoredType stored_number(hid_t type) {
  const H5T_class_t class = h5.H5Tget_class(type);
  const size_t size = h5.H5Tget_size(type);
  if (size > 8) refuse(class == H5T_FLOAT ? "long doubles" : "integers of over 64 bits");
  const int whole = 1 << bit_length(size - 1);
  StoredType stored = {.big_endian = h5.H5Tget_order(type) == H5T_ORDER_BE};
  if (class != H5T_FLOAT) {
    const bool is_signed = class == H5T_INTEGER && h5.H5Tget_sign(type) == H5T_SGN_2;
    stored.dtype = dtype_of(is_signed ? KIND_SIGNED : KIND_UNSIGNED, whole);
  } else if (whole > 2) {
    stored.dtype = dtype_of(KIND_FLOAT, whole);
  } else {
    const size_t bias = h5.H5Tget_ebias(type);
    stored.dtype = bias == HALF_BIAS     ? GRAPHRUN_FLOAT16
                   : bias == SINGLE_BIAS ? GRAPHRUN_BFLOAT16
                                         : GRAPHRUN_FLOAT32;
  }
  stored.plain = number_type(stored.dtype, stored.big_endian);
  return stored;
}

/* Enums and bit fields read as the integers that they are stored as. */
static StoredType stored_as_integer(hid_t type, hid_t integer) {
  StoredType stored = stored_number(integer);
  if (h5.H5Tget_size(type) != (size_t)dtype_size(stored.dtype)) refuse("enums of an odd size");
  if (h5.H5Tequal(type, bool_type()) > 0) stored.dtype = GRAPHRUN_BOOL;
  stored.plain = type;
  return stored;
}

static const char *const *names_of_parts(hid_t compound) {
  for (int i = 0; i < COUNT_OF(part_names) && h5.H5Tget_nmembers(compound) == 2; i++)
    if (h5.H5Tget_member_index(compound, part_names[i][0]) >= 0 &&
        h5.H5Tget_member_index(compound, part_names[i][1]) >= 0)
      return part_names[i];
  refuse("records other than the complex {r, i}");
}

static StoredType stored_complex(hid_t type) {
  const char *const *names = names_of_parts(type);
  const hid_t first = held(h5.H5Tget_member_type(type, 0));
  if (!is_number(first) || h5.H5Tequal(first, held(h5.H5Tget_member_type(type, 1))) <= 0)
    refuse("records whose two parts are not numbers of one type");
  StoredType stored = stored_number(first);
  stored.half_pair = stored.dtype == GRAPHRUN_FLOAT16;
  stored.dtype = dtype_promote(stored.dtype, GRAPHRUN_COMPLEX64);
  stored.plain = pair_type(names, stored.half_pair ? GRAPHRUN_FLOAT16 : dtype_part(stored.dtype),
                           stored.big_endian);
  return stored;
}

hid_t wide_complex_like(hid_t compound) {
  return pair_type(names_of_parts(compound), GRAPHRUN_FLOAT64, MACHINE_IS_BIG_ENDIAN);
}

static StoredType stored_string(hid_t type) {
  if (h5.H5Tis_variable_str(type)) refuse("strings of variable length");
  const hid_t padded = held(h5.H5Tcopy(type)); /* with zeros, not what follows a terminator */
  checked(h5.H5Tset_strpad(padded, H5T_STR_NULLPAD));
  return (StoredType){GRAPHRUN_UINT8, .bytes = (int64_t)h5.H5Tget_size(type), .plain = padded};
}

static StoredType recognise(hid_t type) {
  switch (h5.H5Tget_class(type)) {
  case H5T_INTEGER:
  case H5T_FLOAT: return stored_number(type);
  case H5T_BITFIELD: return stored_as_integer(type, type);
  case H5T_ENUM: return stored_as_integer(type, held(h5.H5Tget_super(type)));
  case H5T_COMPOUND: return stored_complex(type);
  case H5T_STRING: return stored_string(type);
  case H5T_REFERENCE: refuse("references");
  case H5T_VLEN: refuse("sequences of variable length");
  case H5T_ARRAY: refuse("elements that are arrays");
  default: refuse("opaque elements");
  }
}

StoredType stored_type(hid_t type) {
  StoredType stored = recognise(type);
  stored.is_plain = h5.H5Tequal(type, stored.plain) > 0;
  return stored;
}

/* ---- Dataspaces ------------------------------------------------------------------------------ */

Shape shape_of_space(hid_t space) {
  if (h5.H5Sget_simple_extent_type(space) == H5S_NULL) give_up("has a null dataspace, so no shape");
  Sizes sizes;
  Shape shape = {(int)checked(h5.H5Sget_simple_extent_dims(space, sizes.dims, nullptr))};
  for (int axis = 0; axis < shape.rank; axis++) shape.dims[axis] = (int64_t)sizes.dims[axis];
  if (!shape_is_sane(&shape)) give_up("the shape %s is too large", shape_label(&shape).text);
  return shape;
}

Sizes sizes_of_shape(const Shape *shape) {
  Sizes sizes = {};
  for (int axis = 0; axis < shape->rank; axis++) sizes.dims[axis] = (hsize_t)shape->dims[axis];
  return sizes;
}

Sizes start_of_box(const Window *box) {
  Sizes start = {};
  for (int axis = 0; axis < box->rank; axis++) start.dims[axis] = (hsize_t)box->axes[axis].start;
  return start;
}

hid_t space_of_shape(const Shape *shape) {
  return held(h5.H5Screate_simple(shape->rank, sizes_of_shape(shape).dims, nullptr));
}

hid_t space_with_box(const Shape *shape, const Window *box) {
  const hid_t space = space_of_shape(shape);
  Shape counts;
  window_shape(box, &counts);
  if (shape->rank)
    checked(h5.H5Sselect_hyperslab(space, H5S_SELECT_SET, start_of_box(box).dims, nullptr,
                                   sizes_of_shape(&counts).dims, nullptr));
  return space;
}

Shape natural_chunk(const Shape *shape, int64_t element_size) {
  enum { CHUNK_BYTES = 256 << 10 };
  Shape chunk = {shape->rank};
  int64_t room = max64(CHUNK_BYTES / element_size, 1);
  for (int axis = shape->rank - 1; axis >= 0; axis--) {
    const int64_t size = max64(shape->dims[axis], 1);
    chunk.dims[axis] = divide_up(size, divide_up(size, room));
    room /= chunk.dims[axis];
  }
  return chunk;
}
