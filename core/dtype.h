/* The element types, and NumPy's rules for mixing them. */
#pragma once

#include "core/arithmetic.h"
#include "include/graphrun.h"

typedef graphrun_dtype Dtype;
enum { DTYPE_COUNT = GRAPHRUN_COMPLEX128 + 1, LARGEST_DTYPE_SIZE = 16 };

/* Bits, in the order of promotion, so that a set of kinds is their union. */
typedef enum Kind {
  KIND_BOOL = 1,
  KIND_UNSIGNED = 2,
  KIND_SIGNED = 4,
  KIND_FLOAT = 8,
  KIND_COMPLEX = 16,
  KINDS_INTEGER = KIND_UNSIGNED | KIND_SIGNED,
  KINDS_EXACT = KIND_BOOL | KINDS_INTEGER,
  KINDS_INEXACT = KIND_FLOAT | KIND_COMPLEX,
  KINDS_REAL = KINDS_EXACT | KIND_FLOAT,
  KINDS_NUMBER = KINDS_INTEGER | KINDS_INEXACT,
  KINDS_ALL = KINDS_REAL | KIND_COMPLEX
} Kind;

typedef struct DtypeInfo {
  const char *name;
  int size;
  Kind kind;
} DtypeInfo;

extern const DtypeInfo dtype_table[DTYPE_COUNT];

static inline const char *dtype_name(Dtype dtype) {
  return dtype_table[dtype].name;
}

static inline int dtype_size(Dtype dtype) {
  return dtype_table[dtype].size;
}

static inline int dtype_bits(Dtype dtype) {
  return 8 * dtype_size(dtype);
}

static inline bool dtype_is(Dtype dtype, Kind kinds) {
  return (dtype_table[dtype].kind & kinds) != 0;
}

/* These give GRAPHRUN_NO_DTYPE if there is none. Names match in any letter case, and the float of
 * two bytes is float16. */
Dtype dtype_named(const char *name);
Dtype dtype_of(Kind kind, int size);

/* The type of a complex number's two parts; any other type is its own. */
Dtype dtype_part(Dtype dtype);
/* The smallest type that holds every value of both, as far as one can. */
Dtype dtype_promote(Dtype a, Dtype b);

/* The limits of an integer type or of bool. */
Wide dtype_lowest(Dtype dtype);
Wide dtype_highest(Dtype dtype);
