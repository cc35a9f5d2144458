/* The loops of elementary.h and hasty.h, in place of the maths library's. */
#include "ops/vector_options.h"

#include "ops/formula_support.h"
#include "ops/loops/install.h"

#if defined __FMA__ || defined __ARM_FEATURE_FMA
/* Which operand has one value for the whole block. */
typedef enum Alike { NONE_ALIKE, X_ALIKE, Y_ALIKE } Alike;

typedef struct Operands {
  Cursor to, x, y;
  Alike alike;
} Operands;

ALWAYS_INLINE Operands operands_of(const Cursor *cursors, const int *uses, Alike alike) {
  return (Operands){cursors[uses[0]], cursors[uses[1]], cursors[uses[2]], alike};
}

ALWAYS_INLINE void advance(Operands *at) {
  at->to.at += at->to.stride, at->x.at += at->x.stride, at->y.at += at->y.stride;
}

#undef mild_pow /* which has a function of its own here */
#define ON_ELEMENTARY 1
#define CALL_1(function) function(x)
#define CALL_2(function) function(x, y)
/* clang-format off */
#define FOR_EACH_WORTH_HASTE(X)                                                                    \
  X(EXP) X(EXP2) X(LOG) X(LOG2) X(LOG10) X(LOG1P) X(POW) X(MILD_POW)                               \
  X(SIN) X(COS) X(FMOD) X(ATAN2) X(HYPOT)

#define BITS 64 /* first, since remainders of floats use it */
#include "ops/elementary.h"
#include "ops/hasty.h"
#include "ops/loops/typed_elementary.h"
#undef BITS
#define BITS 32
#include "ops/elementary.h"
#include "ops/hasty.h"
#include "ops/loops/typed_elementary.h"
/* clang-format on */

void PASTE(install_elementary, ISA)(Loops *loops) {
  install_float(loops);
  install_double(loops);
  loops->has_elementary = true;
}
#else
void PASTE(install_elementary, ISA)(Loops *loops) {
  loops->has_elementary = false;
}
#endif
