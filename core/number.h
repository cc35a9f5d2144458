/* A number as it is written in a graph: exact, and of no particular type. */
#pragma once

#include "core/dtype.h"
#include "core/shape.h"

typedef struct Number {
  Wide integer; /* of a bool or an integer */
  double real, imag;
  Kind kind; /* every integer is KIND_SIGNED */
} Number;

static inline Number number_integer(Wide value) {
  return (Number){value, (double)value, 0, KIND_SIGNED};
}

static inline Number number_bool(bool value) {
  return (Number){value, value, 0, KIND_BOOL};
}

static inline Number number_float(double value) {
  return (Number){0, value, 0, KIND_FLOAT};
}

static inline bool number_is_exact(Number number) {
  return (number.kind & KINDS_EXACT) != 0;
}

/* Whether it can count elements or bytes. */
static inline bool number_is_size(Number number) {
  return number.kind == KIND_SIGNED && number.integer >= 0 && number.integer <= MAX_ELEMENTS;
}

/* Reads the Python literal, without a sign, that starts `text`. Returns its length, or 0. */
size_t number_scan(const char *text, Number *number);
/* Reads a whole text such as "-3", "0xff", "1e-5", "1-2j", "nan" or "True", in any locale. */
bool number_parse(const char *text, Number *number);

/* Reads back as the same number; floats get the fewest digits that do so in `dtype`. */
Label number_label(Number number, Dtype dtype);
