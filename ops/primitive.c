#include "ops/primitive.h"

#include "ops/formula_support.h"

#define RESULT_T GRAPHRUN_NO_DTYPE
#define RESULT_Bool GRAPHRUN_BOOL
#define RESULT_Byte GRAPHRUN_UINT8
#define RESULT_Half GRAPHRUN_UINT16
#define RESULT_Single GRAPHRUN_FLOAT32

const PrimitiveInfo primitive_table[PRIMITIVE_COUNT] = {
#define FORMULA(name, operands, result, cost, text)                                                \
  {#name, #text, operands, cost, RESULT_##result, false},
#define ROUTINE(name, operands, result, cost, text)                                                \
  {#name, #text, operands, cost, RESULT_##result, true},
#include "ops/all_formulas.def"
};

bool primitive_commutes(Primitive primitive, Dtype dtype) {
  switch (primitive) {
  case PRIMITIVE_ADD:
  case PRIMITIVE_MULTIPLY:
  case PRIMITIVE_AND:
  case PRIMITIVE_OR:
  case PRIMITIVE_XOR:
  case PRIMITIVE_EQUAL:
  case PRIMITIVE_NOT_EQUAL: return true;
  case PRIMITIVE_MAXIMUM:
  case PRIMITIVE_MINIMUM: return dtype_is(dtype, KINDS_EXACT); /* floats have two zeros */
  default: return false;
  }
}

Scalar scalar_from_number(Number number, Dtype dtype) {
  if (dtype == GRAPHRUN_FLOAT32) return bits_of_float((float)number.real);
  if (dtype == GRAPHRUN_FLOAT64) return bits_of_double(number.real);
  return (Scalar)number.integer & UINT64_MAX >> (64 - dtype_bits(dtype));
}

Number scalar_to_number(Scalar scalar, Dtype dtype) {
  if (dtype == GRAPHRUN_FLOAT32) return number_float(float_from_bits((uint32_t)scalar));
  if (dtype == GRAPHRUN_FLOAT64) return number_float(double_from_bits(scalar));
  if (dtype == GRAPHRUN_BOOL) return number_bool(scalar != 0);
  const Wide value = scalar;
  return number_integer(value > dtype_highest(dtype) ? value + 2 * dtype_lowest(dtype) : value);
}

Scalar scalar_load(const void *array, int64_t index, Dtype dtype) {
  Scalar scalar = 0;
  memcpy(&scalar, (const char *)array + index * dtype_size(dtype), (size_t)dtype_size(dtype));
  return scalar;
}

Scalar primitive_identity(Primitive primitive, Dtype dtype) {
  Wide identity = primitive == PRIMITIVE_MULTIPLY;
  if (primitive == PRIMITIVE_MINIMUM) identity = dtype_highest(dtype);
  if (primitive == PRIMITIVE_MAXIMUM) identity = dtype_lowest(dtype);
  return scalar_from_number(number_integer(identity), dtype);
}
