/* Real elements of any type, as numbers. */
#pragma once

#include "ops/formula_support.h"
#include "ops/primitive.h"

static inline double real_at(const void *array, int64_t index, Dtype dtype) {
  switch (dtype) {
  case GRAPHRUN_FLOAT16: return float_from_half(((const uint16_t *)array)[index]);
  case GRAPHRUN_BFLOAT16: return float_from_bits((uint32_t)((const uint16_t *)array)[index] << 16);
  case GRAPHRUN_FLOAT32: return ((const float *)array)[index];
  case GRAPHRUN_UINT8: return ((const uint8_t *)array)[index];
  default: return scalar_to_number(scalar_load(array, index, dtype), dtype).real;
  }
}
