#include "formats/hdf5/attributes.h"

#include <string.h>

#include "core/text.h"

enum { MOST_VALUES = 16, MOST_CHARACTERS = 1 << 16 };

/* The name that netCDF gave it, which xarray and GDAL honour too. */
static const char nodata_attribute[] = "_FillValue";

/* Any number, in the widest type of its kind. */
typedef union Value {
  int64_t integer;
  uint64_t natural;
  double parts[2];
  int8_t truth;
} Value;

static Dtype widest(Dtype dtype) {
  const Kind kind = dtype_table[dtype].kind;
  return kind == KIND_BOOL ? dtype : dtype_of(kind, kind == KIND_COMPLEX ? 16 : 8);
}

/* ---- Reading --------------------------------------------------------------------------------- */

static Number number_of_value(Value value, Dtype dtype) {
  switch (dtype_table[dtype].kind) {
  case KIND_BOOL: return number_bool(value.truth);
  case KIND_SIGNED: return number_integer(value.integer);
  case KIND_UNSIGNED: return number_integer(value.natural);
  default: return (Number){0, value.parts[0], value.parts[1], dtype_table[dtype].kind};
  }
}

static void print_numbers(Text *text, hid_t attribute, hid_t type, int count) {
  const Dtype dtype = stored_type(type).dtype, wide = widest(dtype);
  const size_t size = (size_t)dtype_size(wide);
  char bytes[MOST_VALUES * sizeof(Value)];
  checked(h5.H5Aread(attribute,
                     dtype_is(wide, KIND_COMPLEX) ? wide_complex_like(type) : type_of_dtype(wide),
                     bytes));
  for (int i = 0; i < count; i++) {
    Value value = {.parts = {}};
    memcpy(&value, bytes + (size_t)i * size, size);
    text_printf(text, "%s%s", i ? ", " : "",
                number_label(number_of_value(value, dtype), dtype).text);
  }
}

static void print_variable_strings(Text *text, hid_t attribute, hid_t type, int count) {
  char *strings[MOST_VALUES];
  checked(h5.H5Aread(attribute, type, strings));
  for (int i = 0; i < count; i++) {
    text_printf(text, "%s%.*s", i ? ", " : "", MOST_CHARACTERS, strings[i] ? strings[i] : "");
    h5.H5free_memory(strings[i]);
  }
}

static void print_fixed_strings(Text *text, hid_t attribute, hid_t type, int count) {
  const size_t size = h5.H5Tget_size(type);
  if (size > MOST_CHARACTERS) return;
  char *strings = arena_array(text->arena, (size_t)count, size);
  checked(h5.H5Aread(attribute, type, strings));
  for (int i = 0; i < count; i++)
    text_printf(text, "%s%.*s", i ? ", " : "", (int)size, strings + (size_t)i * size);
}

typedef struct Reading {
  hid_t dataset;
  const char *name;
  Text text;
} Reading;

static void print_attribute(void *context) {
  Reading *reading = context;
  const hid_t attribute = held(h5.H5Aopen(reading->dataset, reading->name, H5P_DEFAULT));
  const hid_t type = held(h5.H5Aget_type(attribute));
  const Shape shape = shape_of_space(held(h5.H5Aget_space(attribute)));
  const int64_t count = shape_count(&shape);
  if (count > MOST_VALUES)
    text_printf(&reading->text, "an array of shape %s", shape_label(&shape).text);
  else if (h5.H5Tget_class(type) != H5T_STRING)
    print_numbers(&reading->text, attribute, type, (int)count);
  else if (h5.H5Tis_variable_str(type))
    print_variable_strings(&reading->text, attribute, type, (int)count);
  else
    print_fixed_strings(&reading->text, attribute, type, (int)count);
}

const char *attribute_text(hid_t dataset, const char *name) {
  Reading reading = {dataset, name, {session_arena()}};
  return attempt(nullptr, print_attribute, &reading) ? reading.text.data : nullptr;
}

const char *read_nodata(hid_t dataset) {
  if (!checked(h5.H5Aexists(dataset, nodata_attribute))) return nullptr;
  const char *text = attribute_text(dataset, nodata_attribute);
  Number number;
  return text && number_parse(text, &number) ? text : nullptr;
}

/* ---- Writing --------------------------------------------------------------------------------- */

void write_nodata(hid_t dataset, Dtype dtype, Number nodata) {
  const Value value = dtype_is(dtype, KINDS_INTEGER) ? (Value){.natural = (uint64_t)nodata.integer}
                                                     : (Value){.parts = {nodata.real, nodata.imag}};
  const hid_t attribute = held(h5.H5Acreate2(dataset, nodata_attribute, type_of_dtype(dtype),
                                             space_of_shape(&(Shape){}), H5P_DEFAULT, H5P_DEFAULT));
  checked(h5.H5Awrite(attribute, type_of_dtype(widest(dtype)), &value));
}
