/* The idioms of one type, for typed_loops.h. Each expression of idioms.def is read twice: as the
 * body of a loop, and as the clauses that say where it fits. */

#define V(n) ((const Operand *)at[n].at)[i]
#define FLAG(n) ((const Bool *)at[n].at)[i]
#define WIDENED(n) (R)((const TYPED(Loose) *)at[n].at)[i]
#define K(n) constants[n]
#define OP(name, x, y) PASTE(name, R)(x, y, 0, y)
#define CHOOSE(x, y, c) PASTE(SELECT, R)(x, y, c, 0)
#define EITHER(x, y) (Bool)((x) | (y))
#define BOTH(x, y) (Bool)((x) & (y))
#define NOT(x, n) (Bool) !(x)
#define IDIOM(name, expression)                                                                    \
  static void TYPED(name)(size_t groups, const Cursor *cursors, const int *uses) {                 \
    typedef R UNALIGNED Operand;                                                                   \
    Cursor at[1 + IDIOM_OPERANDS];                                                                 \
    [[maybe_unused]] R constants[1 + IDIOM_OPERANDS];                                              \
    EACH_USE(at[n] = cursors[uses[n]], constants[n] = *(const Operand *)at[n].at);                 \
    for (; groups; groups--) {                                                                     \
      _Pragma("omp simd") for (int i = 0; i < GROUP; i++) {                                        \
        typedef typeof(expression) UNALIGNED Result;                                               \
        ((Result *)at[0].at)[i] = expression;                                                      \
      }                                                                                            \
      EACH_USE(at[n].at += at[n].stride);                                                          \
    }                                                                                              \
  }
#define EACH_USE(...) _Pragma("GCC unroll 8") for (int n = 0; n <= IDIOM_OPERANDS; n++) __VA_ARGS__
#include "ops/loops/idioms.def"
#undef V
#undef FLAG
#undef WIDENED
#undef K
#undef OP
#undef CHOOSE
#undef EITHER
#undef BOTH
#undef NOT
#undef IDIOM

#define DTYPE_OF_R _Generic((R)0, T: DTYPE, default: GRAPHRUN_FLOAT32)
#define V(n) {CLAUSE_OPERAND, .operand = n}
#define FLAG V
#define WIDENED(n) {CLAUSE_CAST, DTYPE}, V(n)
#define K(n) {CLAUSE_CONSTANT, .operand = n}
#define OP(name, x, y) {CLAUSE_PRIMITIVE, DTYPE_OF_R, PRIMITIVE_##name}, x, y
#define CHOOSE(x, y, c) {CLAUSE_PRIMITIVE, DTYPE_OF_R, PRIMITIVE_SELECT}, x, y, c
#define EITHER(x, y) {CLAUSE_PRIMITIVE, GRAPHRUN_BOOL, PRIMITIVE_OR}, x, y
#define BOTH(x, y) {CLAUSE_PRIMITIVE, GRAPHRUN_BOOL, PRIMITIVE_AND}, x, y
#define NOT(x, n) {CLAUSE_PRIMITIVE, GRAPHRUN_BOOL, PRIMITIVE_XOR}, x, K(n)
#define IDIOM(name, expression) {TYPED(name), {expression}},
static const Idiom TYPED(idioms)[] = {
#include "ops/loops/idioms.def"
    {}};
#undef V
#undef FLAG
#undef WIDENED
#undef K
#undef OP
#undef CHOOSE
#undef EITHER
#undef BOTH
#undef NOT
#undef IDIOM
