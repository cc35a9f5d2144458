/* The source emitter: a stage's instructions as statements in the common subset of C, OpenCL C and
 * CUDA C. A backend puts its own loops, loads and stores around them.
 *
 * Instruction n is the variable `vn`. Only numbers and the text of formulas.def are written, never
 * a user's text. */
#pragma once

#include "core/text.h"
#include "graph/stage.h"

typedef struct Dialect {
  /* Defines int8_t to uint64_t, INFINITY, the maths functions on both float types, and all that
   * ops/formula_support.h does. */
  const char *support;
  const char *function; /* what precedes an inline function's result type */
  const char *routine;  /* the same for one that calls a long routine, if it differs; or null */
} Dialect;

/* The name of a machine type, or "Bool". */
const char *emit_type(Dtype dtype);

/* The support, and a function for each formula and bitcast that the needed instructions and the
 * folds use. */
void emit_prelude(Text *text, const Dialect *dialect, const Stage *stage);

/* Whether a constant is written into the source. The others are arguments, so that one kernel
 * serves every value of a param. */
bool emit_is_immediate(const Stage *stage, int instruction);

/* Declares the variable of anything but a load, a gather or a constant that is an argument. */
void emit_statement(Text *text, const Stage *stage, int number);
