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

#define MAY_BE_IDLE __attribute__((unused))
#define FORMULA(name, operands, R, cost, expression)                                               \
  ALWAYS_INLINE R TYPED(name)(T a, MAY_BE_IDLE T b, MAY_BE_IDLE Bool c, MAY_BE_IDLE T k) {         \
    MAY_BE_IDLE T t;                                                                               \
    MAY_BE_IDLE Unsigned u;                                                                        \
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

ALWAYS_INLINE void TYPED(fold)(T (*combine)(T, T, Bool, T), T *restrict totals, size_t period,
                               size_t phase, const TYPED(Loose) *restrict values, size_t count) {
  if (period == 1) {
    T total = *totals;
    for (size_t i = 0; i < count; i++) total = combine(total, values[i], 0, 0);
    *totals = total;
    return;
  }
  if (period == FOLD_LANES && phase == 0) { /* these totals fit in registers */
    T lanes[FOLD_LANES];
    memcpy(lanes, totals, sizeof lanes);
    for (; count >= FOLD_LANES; count -= FOLD_LANES, values += FOLD_LANES)
#pragma omp simd
      for (int i = 0; i < FOLD_LANES; i++) lanes[i] = combine(lanes[i], values[i], 0, 0);
    memcpy(totals, lanes, sizeof lanes);
  }
  for (; phase == 0 && count >= 4 * period; count -= 4 * period, values += 4 * period)
    for (size_t i = 0; i < period; i++) {
      T total = totals[i];
      for (size_t row = 0; row < 4; row++) total = combine(total, values[row * period + i], 0, 0);
      totals[i] = total;
    }
  for (size_t run; count; count -= run, values += run, phase = 0) {
    run = count < period - phase ? count : period - phase;
    for (size_t i = 0; i < run; i++)
      totals[phase + i] = combine(totals[phase + i], values[i], 0, 0);
  }
}

ALWAYS_INLINE void TYPED(fold_lanes)(T (*combine)(T, T, Bool, T), T *totals, size_t outer,
                                     size_t inner) {
  for (; outer; outer--, totals += FOLD_LANES * inner)
#pragma GCC unroll 4
    for (size_t half = FOLD_LANES / 2; half; half /= 2)
      for (size_t i = 0; i < half * inner; i++)
        totals[i] = combine(totals[i], totals[half * inner + i], 0, 0);
}

#define DEFINE_FOLD(name)                                                                          \
  static void TYPED(fold_##name)(void *totals, size_t period, size_t phase, const void *values,    \
                                 size_t count) {                                                   \
    TYPED(fold)(TYPED(name), totals, period, phase, values, count);                                \
  }                                                                                                \
  static void TYPED(lanes_##name)(void *totals, size_t outer, size_t inner) {                      \
    if (inner == 1)                                                                                \
      TYPED(fold_lanes)(TYPED(name), totals, outer, 1);                                            \
    else                                                                                           \
      TYPED(fold_lanes)(TYPED(name), totals, outer, inner);                                        \
  }
#define INSTALL_FOLD(name)                                                                         \
  loops->folds[PRIMITIVE_##name][DTYPE] = TYPED(fold_##name),                                      \
  loops->fold_lanes[PRIMITIVE_##name][DTYPE] = TYPED(lanes_##name)
DEFINE_FOLD(ADD)
DEFINE_FOLD(MULTIPLY)
#if ON_INTEGERS /* floats are ordered through SORT_KEY */
DEFINE_FOLD(MINIMUM)
DEFINE_FOLD(MAXIMUM)
#endif

static void TYPED(install)(Loops *loops) {
#define FORMULA(name, ...) loops->primitives[PRIMITIVE_##name][DTYPE] = TYPED(loop_##name);
#define ROUTINE FORMULA
#include "ops/formulas.def"
#undef FORMULA
#undef ROUTINE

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

  INSTALL_FOLD(ADD);
  INSTALL_FOLD(MULTIPLY);
#if ON_INTEGERS
  INSTALL_FOLD(MINIMUM);
  INSTALL_FOLD(MAXIMUM);
#endif
}

#undef T
#undef BITS
#undef DTYPE
#undef TWICE
#undef Modular
#undef ON_FLOATS
#undef ON_FLOAT32
#undef ON_UINT16
