/* The loops of elementary.h and hasty.h, in place of the maths library's. */
#include "ops/vector_options.h"

#include "ops/formula_support.h"
#include "ops/loops/install.h"

#if defined __FMA__ || defined __ARM_FEATURE_FMA
#define BITS 32
#include "ops/elementary.h"
#include "ops/hasty.h"
#undef BITS
#define BITS 64
#include "ops/elementary.h"
#include "ops/hasty.h"

typedef uint8_t Quarter_float;
typedef uint16_t Quarter_double;
typedef uint32_t Word_float;
typedef uint64_t Word_double;

/* Runs `statement` on each `a` and `b` of a group. Beside a store that is a quarter as wide, the
 * compiler takes four vectors at a time, which hides the latency of a long function. */
#define FOR_GROUP(T, statement)                                                                    \
  Quarter_##T pace[GROUP];                                                                         \
  _Pragma("omp simd") for (int i = 0; i < GROUP; i++) {                                            \
    __attribute__((unused)) const T a = ((T UNALIGNED *)x.at)[i], b = ((T UNALIGNED *)y.at)[i];    \
    statement;                                                                                     \
    pace[i] = (Quarter_##T)i;                                                                      \
  }                                                                                                \
  __asm__ volatile("" : : "m"(pace))

#define DEFINE_CAREFUL(name, T, expression)                                                        \
  static void name(size_t groups, const Cursor *cursors, const int *uses) {                        \
    Cursor to = cursors[uses[0]], x = cursors[uses[1]], y = cursors[uses[2]];                      \
    for (; groups; groups--, to.at += to.stride, x.at += x.stride, y.at += y.stride) {             \
      FOR_GROUP(T, ((T UNALIGNED *)to.at)[i] = expression);                                        \
    }                                                                                              \
  }

#define CALL_1(function) function(a)
#define CALL_2(function) function(a, b)
#define ON_ELEMENTARY 1
#define ROUTINE(name, operands, R, cost, function)                                                 \
  DEFINE_CAREFUL(floats_##name, float, CALL_##operands(function##_float))                          \
  DEFINE_CAREFUL(doubles_##name, double, CALL_##operands(function##_double))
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

static Loop *careful_float[PRIMITIVE_COUNT], *careful_double[PRIMITIVE_COUNT];

/* From the first doubt on, the careful loop does the block. `first` and `second` are the arguments:
 * `a` and `b`, or where all are alike `a0` and `b0`, so that their own work is done once. */
#define DEFINE_HASTY(name, primitive, T, first, second)                                            \
  static void name(size_t groups, const Cursor *cursors, const int *uses) {                        \
    Cursor to = cursors[uses[0]], x = cursors[uses[1]], y = cursors[uses[2]];                      \
    __attribute__((unused)) const T a0 = *(T UNALIGNED *)x.at, b0 = *(T UNALIGNED *)y.at;          \
    for (; groups; groups--, to.at += to.stride, x.at += x.stride, y.at += y.stride) {             \
      T results[GROUP];                                                                            \
      Word_##T doubts[GROUP];                                                                      \
      FOR_GROUP(T,                                                                                 \
                (doubts[i] = 0, results[i] = hasty_##primitive##_##T(first, second, &doubts[i]))); \
      if (has_doubt_##T(doubts, GROUP)) break;                                                     \
      _Pragma("omp simd") for (int i = 0; i < GROUP; i++)((T UNALIGNED *)to.at)[i] = results[i];   \
    }                                                                                              \
    if (groups)                                                                                    \
      careful_##T[PRIMITIVE_##primitive](groups, (Cursor[]){to, x, y}, (int[]){0, 1, 2, 2});       \
  }

#define DEFINE_TWINS(name, primitive, first, second)                                               \
  DEFINE_HASTY(name##_floats, primitive, float, first, second)                                     \
  DEFINE_HASTY(name##_doubles, primitive, double, first, second)

DEFINE_TWINS(hasty_exp, EXP, a, b)
DEFINE_TWINS(hasty_exp2, EXP2, a, b)
DEFINE_TWINS(hasty_log, LOG, a, b)
DEFINE_TWINS(hasty_log2, LOG2, a, b)
DEFINE_TWINS(hasty_log10, LOG10, a, b)
DEFINE_TWINS(hasty_log1p, LOG1P, a, b)
DEFINE_TWINS(hasty_sin, SIN, a, b)
DEFINE_TWINS(hasty_cos, COS, a, b)
DEFINE_TWINS(hasty_fmod, FMOD, a, b)
DEFINE_TWINS(hasty_atan2, ATAN2, a, b)
DEFINE_TWINS(hasty_hypot, HYPOT, a, b)
DEFINE_TWINS(hasty_mild_pow, MILD_POW, a, b0)
DEFINE_TWINS(powers_of_one_base, POW, a0, b)
DEFINE_TWINS(powers_of_any_base, POW, a, b)

static void hasty_pow_floats(size_t groups, const Cursor *cursors, const int *uses) {
  (cursors[uses[1]].stride ? powers_of_any_base_floats : powers_of_one_base_floats)(groups, cursors,
                                                                                    uses);
}

static void hasty_pow_doubles(size_t groups, const Cursor *cursors, const int *uses) {
  (cursors[uses[1]].stride ? powers_of_any_base_doubles
                           : powers_of_one_base_doubles)(groups, cursors, uses);
}

/* It works in doubles, whose quotients reach further. The few beyond go to the scalar library. */
#define DEFINE_FMOD(name, T)                                                                       \
  static void name(size_t groups, const Cursor *cursors, const int *uses) {                        \
    Cursor to = cursors[uses[0]], x = cursors[uses[1]], y = cursors[uses[2]];                      \
    for (; groups; groups--, to.at += to.stride, x.at += x.stride, y.at += y.stride) {             \
      double a[GROUP], b[GROUP];                                                                   \
      int far = 0;                                                                                 \
      for (int i = 0; i < GROUP; i++)                                                              \
        a[i] = ((T UNALIGNED *)x.at)[i], b[i] = ((T UNALIGNED *)y.at)[i];                          \
      for (int i = 0; i < GROUP; i++) {                                                            \
        ((T UNALIGNED *)to.at)[i] = (T)fmod_double(a[i], b[i]);                                    \
        far |= needs_library_FMOD_double(a[i], b[i]);                                              \
      }                                                                                            \
      for (int i = 0; far && i < GROUP; i++)                                                       \
        if (needs_library_FMOD_double(a[i], b[i]))                                                 \
          ((T UNALIGNED *)to.at)[i] = (T)fmod(a[i], b[i]);                                         \
    }                                                                                              \
  }
DEFINE_FMOD(floats_FMOD, float)
DEFINE_FMOD(doubles_FMOD, double)

static void install_careful(Loops *loops) {
  Loop **sines = loops->primitives[PRIMITIVE_SIN], **cosines = loops->primitives[PRIMITIVE_COS];
  sin_of_floats_by_library = sines[GRAPHRUN_FLOAT32];
  sin_of_doubles_by_library = sines[GRAPHRUN_FLOAT64];
  cos_of_floats_by_library = cosines[GRAPHRUN_FLOAT32];
  cos_of_doubles_by_library = cosines[GRAPHRUN_FLOAT64];
#define ROUTINE(name, ...)                                                                         \
  loops->primitives[PRIMITIVE_##name][GRAPHRUN_FLOAT32] = floats_##name;                           \
  loops->primitives[PRIMITIVE_##name][GRAPHRUN_FLOAT64] = doubles_##name;
#include "ops/formulas.def"
  ROUTINE(FMOD)
  sines[GRAPHRUN_FLOAT32] = sin_of_floats, sines[GRAPHRUN_FLOAT64] = sin_of_doubles;
  cosines[GRAPHRUN_FLOAT32] = cos_of_floats, cosines[GRAPHRUN_FLOAT64] = cos_of_doubles;
}

static void hasten(Loops *loops, Primitive primitive, Loop *floats, Loop *doubles) {
  Loop **by_dtype = loops->primitives[primitive];
  careful_float[primitive] = by_dtype[GRAPHRUN_FLOAT32], by_dtype[GRAPHRUN_FLOAT32] = floats;
  careful_double[primitive] = by_dtype[GRAPHRUN_FLOAT64], by_dtype[GRAPHRUN_FLOAT64] = doubles;
}

void PASTE(install_elementary, ISA)(Loops *loops) {
  install_careful(loops);
  hasten(loops, PRIMITIVE_EXP, hasty_exp_floats, hasty_exp_doubles);
  hasten(loops, PRIMITIVE_EXP2, hasty_exp2_floats, hasty_exp2_doubles);
  hasten(loops, PRIMITIVE_LOG, hasty_log_floats, hasty_log_doubles);
  hasten(loops, PRIMITIVE_LOG2, hasty_log2_floats, hasty_log2_doubles);
  hasten(loops, PRIMITIVE_LOG10, hasty_log10_floats, hasty_log10_doubles);
  hasten(loops, PRIMITIVE_LOG1P, hasty_log1p_floats, hasty_log1p_doubles);
  hasten(loops, PRIMITIVE_SIN, hasty_sin_floats, hasty_sin_doubles);
  hasten(loops, PRIMITIVE_COS, hasty_cos_floats, hasty_cos_doubles);
  hasten(loops, PRIMITIVE_FMOD, hasty_fmod_floats, hasty_fmod_doubles);
  hasten(loops, PRIMITIVE_ATAN2, hasty_atan2_floats, hasty_atan2_doubles);
  hasten(loops, PRIMITIVE_HYPOT, hasty_hypot_floats, hasty_hypot_doubles);
  hasten(loops, PRIMITIVE_MILD_POW, hasty_mild_pow_floats, hasty_mild_pow_doubles);
  hasten(loops, PRIMITIVE_POW, hasty_pow_floats, hasty_pow_doubles);
  loops->has_elementary = true;
}
#else
void PASTE(install_elementary, ISA)(Loops *loops) {
  loops->has_elementary = false;
}
#endif
