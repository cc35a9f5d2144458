/* The primitives: the only operations that a backend sees. They work on real scalars of the ten
 * machine types; bool counts as uint8. */
#pragma once

#include "core/number.h"

typedef enum Primitive {
#define FORMULA(name, ...) PRIMITIVE_##name,
#define ROUTINE FORMULA
#include "ops/all_formulas.def"
  PRIMITIVE_COUNT
} Primitive;

enum { MAX_OPERANDS = 3, CONDITION = 2 /* which operand of SELECT chooses */ };

typedef struct PrimitiveInfo {
  const char *name;
  const char *formula; /* the expression; for a routine, the function's name */
  int operand_count, cost;
  Dtype result; /* GRAPHRUN_NO_DTYPE: that of the first operand */
  bool is_routine;
} PrimitiveInfo;

extern const PrimitiveInfo primitive_table[PRIMITIVE_COUNT];

static inline bool primitive_is_elementary(Primitive primitive) {
  return primitive >= PRIMITIVE_FMOD && primitive <= PRIMITIVE_COS;
}

bool primitive_commutes(Primitive primitive, Dtype dtype);

/* See hasty.h. */
static inline bool primitive_has_hasty_twin(Primitive primitive) {
  return primitive_is_elementary(primitive) || primitive == PRIMITIVE_HYPOT;
}

/* One value of a machine type, in the low bytes. The rest are zero. */
typedef uint64_t Scalar;

/* For bool, the integers, float32 and float64. Integers wrap, and floats round. */
Scalar scalar_from_number(Number number, Dtype dtype);
Number scalar_to_number(Scalar scalar, Dtype dtype);
/* Element `index` of an array. */
Scalar scalar_load(const void *array, int64_t index, Dtype dtype);

/* What a reduction by ADD, MULTIPLY, MINIMUM or MAXIMUM starts from. */
Scalar primitive_identity(Primitive primitive, Dtype dtype);
