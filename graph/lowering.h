/* The state that the passes of lowering share. */
#pragma once

#include "graph/lower.h"
#include "ops/constant_folding.h"
#include "ops/expansion.h"

/* A name in a formula. */
typedef struct Local {
  const char *name;
  Operand value;
} Local;

typedef struct Lowering {
  Lowered *lowered;
  Program *program;
  const Graph *graph;
  const Bindings *bindings;
  const InputType *inputs;
  const bool *summarised;
  Operand *values;        /* by definition */
  const Element *element; /* that is being lowered */
  Call call;              /* on its behalf */
  Operand *stack;         /* for evaluate */
  const char **keywords;
  int stack_size;
  const Local *locals; /* of the formula that is being evaluated, or null */
  Folder folder;       /* for recipes */

  const Number *shared_nodata[DTYPE_COUNT]; /* of the inputs, once it has been looked for */
} Lowering;

/* evaluate.c. Every name that the expression uses has been lowered. */
Operand evaluate(Lowering *lowering, const Expression *expression);
/* The same for a recipe's formula, which sees `locals`, up to one without a name, in place of the
 * graph's names. */
Operand evaluate_formula(Lowering *lowering, const Expression *formula, const Local *locals);

/* validity.c */
ValueId input_validity(Lowering *lowering, Tensor input);
/* Puts the output's nodata in the invalid elements, and returns it as text; null if there can be
 * none. `selected` says which elements are written at all. */
const char *fill_invalid(Lowering *lowering, Tensor *output, ValueId selected);

/* outputs.c */
void lower_output(Lowering *lowering, Operand value);
