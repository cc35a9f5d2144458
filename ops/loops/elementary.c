/* The loops of elementary.h, in place of the maths library's. */
#include "ops/vector_options.h"

#include "ops/formula_support.h"
#include "ops/loops/install.h"

#if defined __FMA__ || defined __ARM_FEATURE_FMA
#define BITS 32
#include "ops/elementary.h"
#define BITS 64
#include "ops/elementary.h"

/* Beside a store that is a quarter as wide, the compiler takes four vectors at a time, which hides
 * the latency of a long function. */
#define DEFINE_PACED_LOOP(name, T, Quarter, expression)                                            \
  static void name(size_t groups, const Cursor *cursors, const int *uses) {                        \
    typedef T UNALIGNED Loose;                                                                     \
    Cursor to = cursors[uses[0]], x = cursors[uses[1]], y = cursors[uses[2]];                      \
    for (; groups; groups--, to.at += to.stride, x.at += x.stride, y.at += y.stride) {             \
      Quarter pace[GROUP];                                                                         \
      _Pragma("omp simd") for (int i = 0; i < GROUP; i++) {                                        \
        __attribute__((unused)) const T a = ((Loose *)x.at)[i], b = ((Loose *)y.at)[i];            \
        ((Loose *)to.at)[i] = expression;                                                          \
        pace[i] = (Quarter)i;                                                                      \
      }                                                                                            \
      __asm__ volatile("" : : "m"(pace));                                                          \
    }                                                                                              \
  }

#define CALL_1(function) function(a)
#define CALL_2(function) function(a, b)
#define ON_ELEMENTARY 1
#define ROUTINE(name, operands, R, cost, function)                                                 \
  DEFINE_PACED_LOOP(floats_##name, float, uint8_t, CALL_##operands(function##_float))              \
  DEFINE_PACED_LOOP(doubles_##name, double, uint16_t, CALL_##operands(function##_double))
#include "ops/formulas.def"
#undef ROUTINE

/* A sine or cosine: `near` for the angles that it can place, and the library for the others. */
#define DEFINE_PERIODIC(name, T, near)                                                             \
  static Loop *name##_by_library;                                                                  \
  static void name(size_t groups, const Cursor *cursors, const int *uses) {                        \
    typedef T UNALIGNED Loose;                                                                     \
    Cursor to = cursors[uses[0]], x = cursors[uses[1]];                                            \
    int far = 0;                                                                                   \
    for (size_t i = 0; i < (x.stride ? groups : 1) * GROUP; i++)                                   \
      far |= is_too_far_round_##T(((Loose *)x.at)[i]);                                             \
    if (!far) near(groups, cursors, uses);                                                         \
    for (; far && groups; groups--, to.at += to.stride, x.at += x.stride) {                        \
      T ours[GROUP], its[GROUP];                                                                   \
      const Cursor group[] = {x, {(char *)ours}, {(char *)its}};                                   \
      near(1, group, (const int[]){1, 0, 0, 0});                                                   \
      name##_by_library(1, group, (const int[]){2, 0, 0, 0});                                      \
      for (int i = 0; i < GROUP; i++)                                                              \
        ((Loose *)to.at)[i] = is_too_far_round_##T(((Loose *)x.at)[i]) ? its[i] : ours[i];         \
    }                                                                                              \
  }
DEFINE_PERIODIC(sin_of_floats, float, floats_SIN)
DEFINE_PERIODIC(cos_of_floats, float, floats_COS)
DEFINE_PERIODIC(sin_of_doubles, double, doubles_SIN)
DEFINE_PERIODIC(cos_of_doubles, double, doubles_COS)

void PASTE(install_elementary, ISA)(Loops *loops) {
  Loop **sines = loops->primitives[PRIMITIVE_SIN], **cosines = loops->primitives[PRIMITIVE_COS];
  sin_of_floats_by_library = sines[GRAPHRUN_FLOAT32];
  sin_of_doubles_by_library = sines[GRAPHRUN_FLOAT64];
  cos_of_floats_by_library = cosines[GRAPHRUN_FLOAT32];
  cos_of_doubles_by_library = cosines[GRAPHRUN_FLOAT64];
#define ROUTINE(name, ...)                                                                         \
  loops->primitives[PRIMITIVE_##name][GRAPHRUN_FLOAT32] = floats_##name;                           \
  loops->primitives[PRIMITIVE_##name][GRAPHRUN_FLOAT64] = doubles_##name;
#include "ops/formulas.def"
  sines[GRAPHRUN_FLOAT32] = sin_of_floats, sines[GRAPHRUN_FLOAT64] = sin_of_doubles;
  cosines[GRAPHRUN_FLOAT32] = cos_of_floats, cosines[GRAPHRUN_FLOAT64] = cos_of_doubles;
  loops->has_elementary = true;
}
#else
void PASTE(install_elementary, ISA)(Loops *loops) {
  loops->has_elementary = false;
}
#endif
