/* Instantiates typed_loops.h for each machine type. */
#include "ops/formula_support.h"
#include "ops/loops/folding.h"

/* A Loop that sets each result, of type R, to `expression` of a, b, c and k. */
#define DEFINE_LOOP(name, R, expression)                                                           \
  static void name(size_t groups, const Cursor *cursors, const int *uses) {                        \
    typedef R UNALIGNED Result;                                                                    \
    typedef T UNALIGNED Operand;                                                                   \
    Cursor to = cursors[uses[0]], x = cursors[uses[1]], y = cursors[uses[2]];                      \
    Cursor z = cursors[uses[3]];                                                                   \
    [[maybe_unused]] const T k = *(Operand *)y.at;                                                 \
    for (; groups; groups--) {                                                                     \
      _Pragma("omp simd") for (int i = 0; i < GROUP; i++) {                                        \
        [[maybe_unused]] const T a = ((Operand *)x.at)[i], b = ((Operand *)y.at)[i];               \
        [[maybe_unused]] const Bool c = ((Bool *)z.at)[i];                                         \
        ((Result *)to.at)[i] = (R)(expression);                                                    \
      }                                                                                            \
      to.at += to.stride, x.at += x.stride, y.at += y.stride, z.at += z.stride;                    \
    }                                                                                              \
  }

/* clang-format off */
#define T float /* first, since the integers' idioms use it */
#define BITS 32
#define DTYPE GRAPHRUN_FLOAT32
#define TWICE double
#define ON_FLOATS 1
#define ON_FLOAT32 1
#include "ops/loops/typed_loops.h"
#define T int8_t
#define BITS 8
#define DTYPE GRAPHRUN_INT8
#define TWICE int16_t
#include "ops/loops/typed_loops.h"
#define T int16_t
#define BITS 16
#define DTYPE GRAPHRUN_INT16
#define TWICE int32_t
#include "ops/loops/typed_loops.h"
#define T int32_t
#define BITS 32
#define DTYPE GRAPHRUN_INT32
#define TWICE int64_t
#include "ops/loops/typed_loops.h"
#define T int64_t
#define BITS 64
#define DTYPE GRAPHRUN_INT64
#define TWICE int64_t
#include "ops/loops/typed_loops.h"
#define T uint8_t
#define IS_UNSIGNED 1
#define BITS 8
#define DTYPE GRAPHRUN_UINT8
#define TWICE uint16_t
#include "ops/loops/typed_loops.h"
#define T uint16_t
#define IS_UNSIGNED 1
#define BITS 16
#define DTYPE GRAPHRUN_UINT16
#define TWICE uint32_t
#define ON_UINT16 1
#include "ops/loops/typed_loops.h"
#define T uint32_t
#define IS_UNSIGNED 1
#define BITS 32
#define DTYPE GRAPHRUN_UINT32
#define TWICE uint64_t
#include "ops/loops/typed_loops.h"
#define T uint64_t
#define IS_UNSIGNED 1
#define BITS 64
#define DTYPE GRAPHRUN_UINT64
#define TWICE uint64_t
#include "ops/loops/typed_loops.h"
#define T double
#define BITS 64
#define DTYPE GRAPHRUN_FLOAT64
#define ON_FLOATS 1
#include "ops/loops/typed_loops.h"
/* clang-format on */

static void treat_bool_as_uint8(Loops *loops) {
  for (int primitive = 0; primitive < PRIMITIVE_COUNT; primitive++)
    loops->primitives[primitive][GRAPHRUN_BOOL] = loops->primitives[primitive][GRAPHRUN_UINT8];
  for (int primitive = 0; primitive < FOLD_KINDS; primitive++) {
    loops->fold_lanes[primitive][GRAPHRUN_BOOL] = loops->fold_lanes[primitive][GRAPHRUN_UINT8];
    loops->folds[primitive][GRAPHRUN_BOOL] = loops->folds[primitive][GRAPHRUN_UINT8];
  }
  memcpy(loops->sums[GRAPHRUN_BOOL], loops->sums[GRAPHRUN_UINT8], sizeof *loops->sums);
  memcpy(loops->casts[GRAPHRUN_BOOL], loops->casts[GRAPHRUN_UINT8], sizeof *loops->casts);
}

void PASTE(install_formulas, ISA)(Loops *loops) {
  Install *const installers[] = {
      install_int8_t,   install_int16_t,  install_int32_t,  install_int64_t, install_uint8_t,
      install_uint16_t, install_uint32_t, install_uint64_t, install_float,   install_double};
  for (int i = 0; i < COUNT_OF(installers); i++) installers[i](loops);
  treat_bool_as_uint8(loops);
}
