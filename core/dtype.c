#include "core/dtype.h"

#include <strings.h>

const DtypeInfo dtype_table[DTYPE_COUNT] = {
    [GRAPHRUN_BOOL] = {"bool", 1, KIND_BOOL},
    [GRAPHRUN_INT8] = {"int8", 1, KIND_SIGNED},
    [GRAPHRUN_INT16] = {"int16", 2, KIND_SIGNED},
    [GRAPHRUN_INT32] = {"int32", 4, KIND_SIGNED},
    [GRAPHRUN_INT64] = {"int64", 8, KIND_SIGNED},
    [GRAPHRUN_UINT8] = {"uint8", 1, KIND_UNSIGNED},
    [GRAPHRUN_UINT16] = {"uint16", 2, KIND_UNSIGNED},
    [GRAPHRUN_UINT32] = {"uint32", 4, KIND_UNSIGNED},
    [GRAPHRUN_UINT64] = {"uint64", 8, KIND_UNSIGNED},
    [GRAPHRUN_FLOAT16] = {"float16", 2, KIND_FLOAT},
    [GRAPHRUN_BFLOAT16] = {"bfloat16", 2, KIND_FLOAT},
    [GRAPHRUN_FLOAT32] = {"float32", 4, KIND_FLOAT},
    [GRAPHRUN_FLOAT64] = {"float64", 8, KIND_FLOAT},
    [GRAPHRUN_COMPLEX64] = {"complex64", 8, KIND_COMPLEX},
    [GRAPHRUN_COMPLEX128] = {"complex128", 16, KIND_COMPLEX},
};

Dtype dtype_named(const char *name) {
  for (int dtype = GRAPHRUN_BOOL; dtype < DTYPE_COUNT; dtype++)
    if (strcasecmp(name, dtype_table[dtype].name) == 0) return (Dtype)dtype;
  return GRAPHRUN_NO_DTYPE;
}

Dtype dtype_of(Kind kind, int size) {
  for (int dtype = GRAPHRUN_BOOL; dtype < DTYPE_COUNT; dtype++)
    if (dtype_table[dtype].kind == kind && dtype_table[dtype].size == size) return (Dtype)dtype;
  return GRAPHRUN_NO_DTYPE;
}

Dtype dtype_part(Dtype dtype) {
  return dtype_is(dtype, KIND_COMPLEX) ? dtype_of(KIND_FLOAT, dtype_size(dtype) / 2) : dtype;
}

/* The size of the smallest float that holds a type's values, or its parts. */
static int float_size_for(Dtype dtype) {
  if (dtype_is(dtype, KINDS_INEXACT)) return dtype_size(dtype_part(dtype));
  return (int)min64(2 * (int64_t)dtype_size(dtype), 8);
}

Dtype dtype_promote(Dtype a, Dtype b) {
  if (dtype_table[a].kind < dtype_table[b].kind) return dtype_promote(b, a);
  if (a == b || b == GRAPHRUN_BOOL) return a;
  const Kind kind = dtype_table[a].kind;
  if (kind & KINDS_INEXACT) {
    const int size = (int)max64(float_size_for(a), float_size_for(b));
    if (kind == KIND_COMPLEX) return dtype_of(kind, 2 * size);
    if (size > 2) return dtype_of(kind, size);
    return dtype_is(b, KIND_FLOAT) ? GRAPHRUN_FLOAT32 : a; /* where the two 16-bit floats meet */
  }
  const int needed = dtype_is(b, kind) ? dtype_size(b) : 2 * dtype_size(b);
  return needed > 8 ? GRAPHRUN_FLOAT64 : dtype_of(kind, (int)max64(dtype_size(a), needed));
}

Wide dtype_lowest(Dtype dtype) {
  return dtype_is(dtype, KIND_SIGNED) ? -dtype_highest(dtype) - 1 : 0;
}

Wide dtype_highest(Dtype dtype) {
  if (dtype == GRAPHRUN_BOOL) return 1;
  return ((Wide)1 << (dtype_bits(dtype) - dtype_is(dtype, KIND_SIGNED))) - 1;
}
