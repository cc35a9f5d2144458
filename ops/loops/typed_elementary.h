/* The loops of one float type's elementary functions, and `install_float` or `install_double`. This
 * follows elementary.h and hasty.h, whose names it uses. */

#define LOOP_PARAMETERS size_t groups, const Cursor *cursors, const int *uses
#define ELEMENTS(cursor) ((TYPED(loose) *)(cursor).at)
#define Function TYPED(function)

typedef Real UNALIGNED TYPED(loose);
typedef Real Function(Real x, Real y, Word *doubt);

/* Beside a store that is a quarter as wide, the compiler takes four vectors at a time, which hides
 * the latency of a long function. Returns whether there is any doubt. */
ALWAYS_INLINE bool TYPED(run_group)(Function *function, TYPED(loose) * results, Operands operands,
                                    Real alike) {
  EITHER(uint8_t, uint16_t) pace[GROUP];
  Word doubts[GROUP];
#pragma omp simd
  for (int i = 0; i < GROUP; i++) {
    doubts[i] = 0;
    results[i] = function(operands.alike == X_ALIKE ? alike : ELEMENTS(operands.x)[i],
                          operands.alike == Y_ALIKE ? alike : ELEMENTS(operands.y)[i], &doubts[i]);
    pace[i] = (uint8_t)i;
  }
  __asm__ volatile("" : : "m"(pace));
  return TYPED(has_doubt)(doubts, GROUP);
}

/* ---- With care ------------------------------------------------------------------------------- */

#define ROUTINE(name, operand_count, result, cost, function)                                       \
  ALWAYS_INLINE Real TYPED(plain_##name)(Real x, [[maybe_unused]] Real y,                          \
                                         [[maybe_unused]] Word * doubt) {                          \
    return CALL_##operand_count(TYPED(function));                                                  \
  }                                                                                                \
  static void TYPED(loop_##name)(LOOP_PARAMETERS) {                                                \
    for (Operands at = operands_of(cursors, uses, NONE_ALIKE); groups; groups--, advance(&at))     \
      TYPED(run_group)(TYPED(plain_##name), ELEMENTS(at.to), at, 0);                               \
  }
#include "ops/formulas.def"
#undef ROUTINE

static Loop *TYPED(by_library)[PRIMITIVE_COUNT], *TYPED(careful)[PRIMITIVE_COUNT];

/* A sine or cosine: `near` for the angles that it can place, and the library for the others. */
static void TYPED(run_periodic)(Loop *near, Loop *library, LOOP_PARAMETERS) {
  Operands at = operands_of(cursors, uses, NONE_ALIKE);
  int far = 0;
  for (size_t i = 0; i < (at.x.stride ? groups : 1) * GROUP; i++)
    far |= TYPED(is_too_far_round)(ELEMENTS(at.x)[i]);
  if (!far) near(groups, cursors, uses);
  for (; far && groups; groups--, advance(&at)) {
    Real ours[GROUP], its[GROUP];
    const Cursor group[] = {at.x, {(char *)ours}, {(char *)its}};
    near(1, group, (const int[]){1, 0, 0, 0});
    library(1, group, (const int[]){2, 0, 0, 0});
    for (int i = 0; i < GROUP; i++)
      ELEMENTS(at.to)[i] = TYPED(is_too_far_round)(ELEMENTS(at.x)[i]) ? its[i] : ours[i];
  }
}

static void TYPED(any_sine)(LOOP_PARAMETERS) {
  TYPED(run_periodic)(TYPED(loop_SIN), TYPED(by_library)[PRIMITIVE_SIN], groups, cursors, uses);
}

static void TYPED(any_cosine)(LOOP_PARAMETERS) {
  TYPED(run_periodic)(TYPED(loop_COS), TYPED(by_library)[PRIMITIVE_COS], groups, cursors, uses);
}

/* It works in doubles, whose quotients reach further. The few beyond go to the scalar library. */
static void TYPED(any_remainder)(LOOP_PARAMETERS) {
  for (Operands at = operands_of(cursors, uses, NONE_ALIKE); groups; groups--, advance(&at)) {
    double x[GROUP], y[GROUP];
    int far = 0;
    for (int i = 0; i < GROUP; i++) x[i] = ELEMENTS(at.x)[i], y[i] = ELEMENTS(at.y)[i];
    for (int i = 0; i < GROUP; i++) {
      ELEMENTS(at.to)[i] = (Real)fmod_double(x[i], y[i]);
      far |= needs_library_FMOD_double(x[i], y[i]);
    }
    for (int i = 0; far && i < GROUP; i++)
      if (needs_library_FMOD_double(x[i], y[i])) ELEMENTS(at.to)[i] = (Real)fmod(x[i], y[i]);
  }
}

/* ---- In haste -------------------------------------------------------------------------------- */

/* From the first doubt on, the careful loop does the block. */
ALWAYS_INLINE void TYPED(run_hastily)(Function *twin, Loop *careful, size_t groups, Operands at) {
  const Real alike = *ELEMENTS(at.alike == X_ALIKE ? at.x : at.y);
  for (Real results[GROUP]; groups && !TYPED(run_group)(twin, results, at, alike);
       groups--, advance(&at))
#pragma omp simd
    for (int i = 0; i < GROUP; i++) ELEMENTS(at.to)[i] = results[i];
  if (groups) careful(groups, (Cursor[]){at.to, at.x, at.y}, (int[]){0, 1, 2, 2});
}

/* The logarithm of a power's one base is taken once, as is a mild exponent's share of the work. */
ALWAYS_INLINE void TYPED(hasten)(Primitive primitive, Function *twin, LOOP_PARAMETERS) {
  Loop *careful = TYPED(careful)[primitive];
  const Alike usual = primitive == PRIMITIVE_MILD_POW ? Y_ALIKE : NONE_ALIKE;
  if (primitive == PRIMITIVE_POW && !cursors[uses[1]].stride)
    TYPED(run_hastily)(twin, careful, groups, operands_of(cursors, uses, X_ALIKE));
  else
    TYPED(run_hastily)(twin, careful, groups, operands_of(cursors, uses, usual));
}

#define DEFINE_HASTY_LOOP(name)                                                                    \
  static void TYPED(hasty_loop_##name)(LOOP_PARAMETERS) {                                          \
    TYPED(hasten)(PRIMITIVE_##name, TYPED(hasty_##name), groups, cursors, uses);                   \
  }
FOR_EACH_WORTH_HASTE(DEFINE_HASTY_LOOP)

static void TYPED(install)(Loops *loops) {
  const Dtype dtype = EITHER(GRAPHRUN_FLOAT32, GRAPHRUN_FLOAT64);
  Loop **careful = TYPED(careful);
  for (int i = 0; i < PRIMITIVE_COUNT; i++)
    careful[i] = TYPED(by_library)[i] = loops->primitives[i][dtype];
#define ROUTINE(name, ...) careful[PRIMITIVE_##name] = TYPED(loop_##name);
#include "ops/formulas.def"
#undef ROUTINE
  careful[PRIMITIVE_SIN] = TYPED(any_sine);
  careful[PRIMITIVE_COS] = TYPED(any_cosine);
  careful[PRIMITIVE_FMOD] = TYPED(any_remainder);
  for (int i = 0; i < PRIMITIVE_COUNT; i++) loops->primitives[i][dtype] = careful[i];
#define INSTALL_HASTY(name) loops->primitives[PRIMITIVE_##name][dtype] = TYPED(hasty_loop_##name);
  FOR_EACH_WORTH_HASTE(INSTALL_HASTY)
}
