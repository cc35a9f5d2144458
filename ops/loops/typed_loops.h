/* The loops, casts and folds of one type, T, and `install_T`. formulas.c includes this once for
 * each type, and it undefines its parameters at the end. */
#define ON_ALL 1
#define ON_INTEGERS !ON_FLOATS
#define ON_TRANSCENDENTALS ON_FLOATS
#define TYPED(name) PASTE(name, T)
#define UNSIGNED_EXPANDED(bits) uint##bits##_t
#define UNSIGNED(bits) UNSIGNED_EXPANDED(bits)

#define Unsigned UNSIGNED(BITS)
#define Twice TWICE
#if ON_FLOATS
#define Modular T
#elif BITS < 32
#define Modular uint32_t /* anything narrower would be promoted to a signed int */
#else
#define Modular Unsigned
#endif

#define FORMULA(name, operands, R, cost, expression)                                               \
  ALWAYS_INLINE R TYPED(name)(T a, [[maybe_unused]] T b, [[maybe_unused]] Bool c,                  \
                              [[maybe_unused]] T k) {                                              \
    [[maybe_unused]] T t;                                                                          \
    [[maybe_unused]] Unsigned u;                                                                   \
    return (R)(expression);                                                                        \
  }                                                                                                \
  DEFINE_LOOP(TYPED(loop_##name), R, TYPED(name)(a, b, c, k))
#define ARGUMENTS_1 (a)
#define ARGUMENTS_2 (a, b)
#define CALL(function, arguments) function arguments
#define ROUTINE(name, operands, R, cost, function)                                                 \
  DEFINE_LOOP(TYPED(loop_##name), R, CALL(function, ARGUMENTS_##operands))
#include "ops/formulas.def"
#undef FORMULA
#undef ROUTINE

DEFINE_LOOP(TYPED(to_int8), int8_t, a)
DEFINE_LOOP(TYPED(to_int16), int16_t, a)
DEFINE_LOOP(TYPED(to_int32), int32_t, a)
DEFINE_LOOP(TYPED(to_int64), int64_t, a)
DEFINE_LOOP(TYPED(to_uint8), uint8_t, a)
DEFINE_LOOP(TYPED(to_uint16), uint16_t, a)
DEFINE_LOOP(TYPED(to_uint32), uint32_t, a)
DEFINE_LOOP(TYPED(to_uint64), uint64_t, a)
DEFINE_LOOP(TYPED(to_float32), float, a)
DEFINE_LOOP(TYPED(to_float64), double, a)

typedef T UNALIGNED TYPED(Loose);

/* Too few CPUs lack AVX2 for its idioms to repay the time that they take to build. */
#if defined __AVX2__ || !defined __x86_64__
#include "ops/loops/typed_idioms.h"
#else
static const Idiom TYPED(idioms)[] = {{}};
#endif

/* A Fold that sets its total, `a`, to `expression` of that, the value b and the constant k. */
#define DEFINE_FOLD(name, Total, expression)                                                       \
  ALWAYS_INLINE void TYPED(step_##name)(void *total, const void *value,                            \
                                        [[maybe_unused]] Scalar k) {                               \
    const Total a = *(Total *)total;                                                               \
    const T b = *(const TYPED(Loose) *)value;                                                      \
    *(Total *)total = expression;                                                                  \
  }                                                                                                \
  static const FoldRule TYPED(rule_##name) = {TYPED(step_##name), sizeof(Total), sizeof(T)};       \
  static void TYPED(fold_##name)(void *restrict totals, size_t period, size_t phase,               \
                                 const void *restrict values, size_t count,                        \
                                 const FoldExtras *extras) {                                       \
    fold_by(TYPED(rule_##name), totals, period, phase, values, count, *extras);                    \
  }
#define DEFINE_PLAIN_FOLD(name)                                                                    \
  DEFINE_FOLD(name, T, TYPED(name)(a, b, 0, 0))                                                    \
  static void TYPED(lanes_##name)(void *totals, size_t outer, size_t inner) {                      \
    if (inner == 1)                                                                                \
      fold_lanes_by(TYPED(rule_##name), totals, outer, 1);                                         \
    else                                                                                           \
      fold_lanes_by(TYPED(rule_##name), totals, outer, inner);                                     \
  }
#define INSTALL_FOLD(name)                                                                         \
  loops->folds[PRIMITIVE_##name][DTYPE] = TYPED(fold_##name),                                      \
  loops->fold_lanes[PRIMITIVE_##name][DTYPE] = TYPED(lanes_##name)
/* Folds take long to compile, so there are only those that ops/reduction.c asks for. */
#define HAS_SUMS (BITS == 64 || ON_INTEGERS)
#define HAS_KEYS (BITS > 8 && ON_INTEGERS && !IS_UNSIGNED)
#if HAS_SUMS
DEFINE_PLAIN_FOLD(ADD)
#endif
#if BITS == 64
DEFINE_PLAIN_FOLD(MULTIPLY)
#endif
#if ON_INTEGERS /* floats are ordered through SORT_KEY */
DEFINE_PLAIN_FOLD(MINIMUM)
DEFINE_PLAIN_FOLD(MAXIMUM)
#endif
#if HAS_KEYS
DEFINE_FOLD(LOWEST_KEY, T, TYPED(MINIMUM)(a, TYPED(SORT_KEY)(b, (T)k, 0, 0), 0, 0))
DEFINE_FOLD(HIGHEST_KEY, T, TYPED(MAXIMUM)(a, TYPED(SORT_KEY)(b, (T)k, 0, 0), 0, 0))
#endif
#if BITS < 64
DEFINE_FOLD(WIDE_SUM, Twice, (Twice)(a + b))
#endif
#if BITS == 64 && ON_INTEGERS /* the estimate that shows whether a sum has overflowed */
DEFINE_FOLD(FLOAT_SUM, double, a + (double)b)
#endif
#if BITS == 8
DEFINE_FOLD(WIDER_SUM, int32_t, a + b)
#endif

static void TYPED(install)(Loops *loops) {
#define FORMULA(name, ...) loops->primitives[PRIMITIVE_##name][DTYPE] = TYPED(loop_##name);
#define ROUTINE FORMULA
#include "ops/formulas.def"
#undef FORMULA
#undef ROUTINE

  loops->idioms[DTYPE] = TYPED(idioms);
  Loop **casts = loops->casts[DTYPE];
  casts[GRAPHRUN_INT8] = TYPED(to_int8);
  casts[GRAPHRUN_INT16] = TYPED(to_int16);
  casts[GRAPHRUN_INT32] = TYPED(to_int32);
  casts[GRAPHRUN_INT64] = TYPED(to_int64);
  casts[GRAPHRUN_UINT8] = TYPED(to_uint8);
  casts[GRAPHRUN_UINT16] = TYPED(to_uint16);
  casts[GRAPHRUN_UINT32] = TYPED(to_uint32);
  casts[GRAPHRUN_UINT64] = TYPED(to_uint64);
  casts[GRAPHRUN_FLOAT32] = TYPED(to_float32);
  casts[GRAPHRUN_FLOAT64] = TYPED(to_float64);

#if HAS_SUMS
  INSTALL_FOLD(ADD);
#endif
#if BITS == 64
  INSTALL_FOLD(MULTIPLY);
#endif
#if ON_INTEGERS
  INSTALL_FOLD(MINIMUM);
  INSTALL_FOLD(MAXIMUM);
#endif
#if HAS_KEYS
  loops->folds_of_keys[PRIMITIVE_MINIMUM][DTYPE] = TYPED(fold_LOWEST_KEY);
  loops->folds_of_keys[PRIMITIVE_MAXIMUM][DTYPE] = TYPED(fold_HIGHEST_KEY);
#endif
#if BITS < 64
  loops->sums[DTYPE][dtype_of(dtype_is(DTYPE, KIND_FLOAT) ? KIND_FLOAT : KIND_SIGNED,
                              sizeof(Twice))] = TYPED(fold_WIDE_SUM);
#endif
#if BITS == 64 && ON_INTEGERS
  loops->sums[DTYPE][GRAPHRUN_FLOAT64] = TYPED(fold_FLOAT_SUM);
#endif
#if BITS == 8
  loops->sums[DTYPE][GRAPHRUN_INT32] = TYPED(fold_WIDER_SUM);
#endif
}

#undef T
#undef BITS
#undef DTYPE
#undef TWICE
#undef Modular
#undef IS_UNSIGNED
#undef ON_FLOATS
#undef ON_FLOAT32
#undef ON_UINT16
