/* Short names for building values, so that an op's expansion reads like its formula. */
#pragma once

#include "ops/program.h"

static inline ValueId unary(Program *p, Primitive primitive, ValueId x) {
  return program_primitive(p, primitive, x, NO_VALUE, NO_VALUE);
}

static inline ValueId binary(Program *p, Primitive primitive, ValueId a, ValueId b) {
  return program_primitive(p, primitive, a, b, NO_VALUE);
}

static inline ValueId choose(Program *p, ValueId condition, ValueId a, ValueId b) {
  return program_primitive(p, PRIMITIVE_SELECT, a, b, condition);
}

static inline ValueId integer_constant(Program *p, Dtype dtype, Wide value) {
  return program_constant(p, dtype, scalar_from_number(number_integer(value), dtype));
}

/* Constants of the type of `like`. */
static inline ValueId integer_like(Program *p, ValueId like, Wide value) {
  return integer_constant(p, dtype_of_value(p, like), value);
}

static inline ValueId float_like(Program *p, ValueId like, double value) {
  const Dtype dtype = dtype_of_value(p, like);
  return program_constant(p, dtype, scalar_from_number(number_float(value), dtype));
}

static inline ValueId zero_like(Program *p, ValueId like) {
  return integer_like(p, like, 0);
}

static inline bool value_is(const Program *p, ValueId x, Kind kinds) {
  return dtype_is(dtype_of_value(p, x), kinds);
}

static inline bool is_primitive(const Program *p, ValueId x, Primitive primitive) {
  return value_of(p, x)->kind == VALUE_PRIMITIVE && value_of(p, x)->primitive == primitive;
}

static inline ValueId add(Program *p, ValueId a, ValueId b) {
  return binary(p, PRIMITIVE_ADD, a, b);
}

static inline ValueId subtract(Program *p, ValueId a, ValueId b) {
  return binary(p, PRIMITIVE_SUBTRACT, a, b);
}

static inline ValueId multiply(Program *p, ValueId a, ValueId b) {
  return binary(p, PRIMITIVE_MULTIPLY, a, b);
}

static inline ValueId divide(Program *p, ValueId a, ValueId b) {
  return binary(p, PRIMITIVE_DIVIDE, a, b);
}

static inline ValueId maximum(Program *p, ValueId a, ValueId b) {
  return binary(p, PRIMITIVE_MAXIMUM, a, b);
}

static inline ValueId minimum(Program *p, ValueId a, ValueId b) {
  return binary(p, PRIMITIVE_MINIMUM, a, b);
}

static inline ValueId equal(Program *p, ValueId a, ValueId b) {
  return binary(p, PRIMITIVE_EQUAL, a, b);
}

static inline ValueId not_equal(Program *p, ValueId a, ValueId b) {
  return binary(p, PRIMITIVE_NOT_EQUAL, a, b);
}

static inline ValueId less(Program *p, ValueId a, ValueId b) {
  return binary(p, PRIMITIVE_LESS, a, b);
}

static inline ValueId less_equal(Program *p, ValueId a, ValueId b) {
  return binary(p, PRIMITIVE_LESS_EQUAL, a, b);
}

static inline ValueId both(Program *p, ValueId a, ValueId b) {
  return binary(p, PRIMITIVE_AND, a, b);
}

static inline ValueId either(Program *p, ValueId a, ValueId b) {
  return binary(p, PRIMITIVE_OR, a, b);
}

static inline ValueId differing(Program *p, ValueId a, ValueId b) {
  return binary(p, PRIMITIVE_XOR, a, b);
}

static inline ValueId with_sign_of(Program *p, ValueId a, ValueId b) {
  return binary(p, PRIMITIVE_COPYSIGN, a, b);
}

static inline ValueId negate(Program *p, ValueId x) {
  return unary(p, PRIMITIVE_NEGATE, x);
}

/* Of a float. */
static inline ValueId magnitude(Program *p, ValueId x) {
  return unary(p, PRIMITIVE_ABS, x);
}

/* Of a bool. */
static inline ValueId negation(Program *p, ValueId x) {
  return differing(p, x, VALUE_TRUE);
}

static inline ValueId is_nan(Program *p, ValueId x) {
  return value_is(p, x, KIND_FLOAT) ? not_equal(p, x, x) : VALUE_FALSE;
}

static inline ValueId is_infinite(Program *p, ValueId x) {
  if (!value_is(p, x, KIND_FLOAT)) return VALUE_FALSE;
  return equal(p, magnitude(p, x), float_like(p, x, __builtin_inf()));
}

static inline ValueId is_finite(Program *p, ValueId x) {
  if (!value_is(p, x, KIND_FLOAT)) return VALUE_TRUE;
  return less(p, magnitude(p, x), float_like(p, x, __builtin_inf()));
}

static inline ValueId is_zero(Program *p, ValueId x) {
  return equal(p, x, zero_like(p, x));
}

static inline ValueId is_negative(Program *p, ValueId x) {
  return less(p, x, zero_like(p, x));
}

/* By a count below the width. */
static inline ValueId shift_left(Program *p, ValueId x, int count) {
  return binary(p, PRIMITIVE_SHIFT_LEFT_BY, x, integer_like(p, x, count));
}

static inline ValueId shift_right(Program *p, ValueId x, int count) {
  return binary(p, PRIMITIVE_SHIFT_RIGHT_BY, x, integer_like(p, x, count));
}

/* The same bits, as an integer of that kind. */
static inline ValueId bits_as(Program *p, ValueId x, Kind kind) {
  return program_bitcast(p, x, dtype_of(kind, dtype_size(dtype_of_value(p, x))));
}
