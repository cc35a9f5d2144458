/* The routines on x86-64 vectors: glibc's libmvec, and the CPU's own float16 conversions. */
#include <immintrin.h>
#include <string.h>

#include "ops/loops/install.h"

/* libmvec's names follow the vector function ABI: instruction set, lanes, one `v` an operand. */
#ifdef __AVX512F__
typedef __m512 Floats;
typedef __m512d Doubles;
#define FLOAT_SYMBOL(function) _ZGVeN16v_##function##f
#define DOUBLE_SYMBOL(function) _ZGVeN8v_##function
typedef __m256i Halves;
#define widen_halves _mm512_cvtph_ps
#define narrow_floats _mm512_cvtps_ph
#else
typedef __m256 Floats;
typedef __m256d Doubles;
#define FLOAT_SYMBOL(function) _ZGVdN8v_##function##f
#define DOUBLE_SYMBOL(function) _ZGVdN4v_##function
typedef __m128i Halves;
#define widen_halves _mm256_cvtph_ps
#define narrow_floats _mm256_cvtps_ph
#endif

/* A Loop that sets each vector of results to `expression` of the vector a. */
#define DEFINE_VECTOR_LOOP(name, Result, Operand, lanes, expression)                               \
  static void name(size_t groups, const Cursor *cursors, const int *uses) {                        \
    Cursor to = cursors[uses[0]], x = cursors[uses[1]];                                            \
    for (; groups; groups--, to.at += to.stride, x.at += x.stride)                                 \
      for (size_t i = 0; i < GROUP / (lanes); i++) {                                               \
        Operand a;                                                                                 \
        memcpy(&a, x.at + i * sizeof a, sizeof a);                                                 \
        const Result result = expression;                                                          \
        memcpy(to.at + i * sizeof result, &result, sizeof result);                                 \
      }                                                                                            \
  }

enum {
  FLOAT_LANES = sizeof(Floats) / sizeof(float),
  DOUBLE_LANES = sizeof(Doubles) / sizeof(double)
};

/* libmvec finishes each NaN in scalar code, which makes masked data five times as slow. So it gets
 * 1 instead, and the NaN is put back. */
#define BLEND(mask, x, y) (typeof(x))(((mask) & (typeof(mask))(x)) | (~(mask) & (typeof(mask))(y)))
#define DEFINE_ROUTINE(name, Vector, lanes, routine)                                               \
  Vector routine(Vector);                                                                          \
  ALWAYS_INLINE Vector name##_of(Vector a) {                                                       \
    auto absent = a != a;                                                                          \
    return BLEND(absent, a, routine(BLEND(absent, (Vector){} + 1, a)));                            \
  }                                                                                                \
  DEFINE_VECTOR_LOOP(name, Vector, Vector, lanes, name##_of(a))

#define ON_LIBRARY 1
#define ROUTINE(name, operands, R, cost, function)                                                 \
  DEFINE_ROUTINE(floats_##name, Floats, FLOAT_LANES, FLOAT_SYMBOL(function))                       \
  DEFINE_ROUTINE(doubles_##name, Doubles, DOUBLE_LANES, DOUBLE_SYMBOL(function))
#include "ops/formulas.def"
#undef ROUTINE

DEFINE_VECTOR_LOOP(from_float16, Floats, Halves, FLOAT_LANES, widen_halves(a))
DEFINE_VECTOR_LOOP(to_float16, Halves, Floats, FLOAT_LANES,
                   narrow_floats(a, _MM_FROUND_TO_NEAREST_INT))

DEFINE_VECTOR_LOOP(round_float16, Floats, Floats, FLOAT_LANES,
                   widen_halves(narrow_floats(a, _MM_FROUND_TO_NEAREST_INT)))

void PASTE(install_routines, ISA)(Loops *loops) {
#define ROUTINE(name, ...)                                                                         \
  loops->primitives[PRIMITIVE_##name][GRAPHRUN_FLOAT32] = floats_##name;                           \
  loops->primitives[PRIMITIVE_##name][GRAPHRUN_FLOAT64] = doubles_##name;
#include "ops/formulas.def"
  loops->primitives[PRIMITIVE_FROM_FLOAT16][GRAPHRUN_UINT16] = from_float16;
  loops->primitives[PRIMITIVE_TO_FLOAT16][GRAPHRUN_FLOAT32] = to_float16;
  loops->primitives[PRIMITIVE_ROUND_FLOAT16][GRAPHRUN_FLOAT32] = round_float16;
  loops->converts_halves = true;
}
