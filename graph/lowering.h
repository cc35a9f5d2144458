/* The state that the passes of lowering share. */
#pragma once

#include "graph/lower.h"
#include "ops/expansion.h"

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
} Lowering;

/* evaluate.c. Every name that the expression uses has been lowered. */
Operand evaluate(Lowering *lowering, const Expression *expression);

/* validity.c */
ValueId input_validity(Lowering *lowering, Tensor input);
/* Puts the output's nodata in the invalid elements, and returns it as text; NULL if there can be
 * none. `selected` says which elements are written at all. */
const char *fill_invalid(Lowering *lowering, Tensor *output, ValueId selected);

/* outputs.c */
void lower_output(Lowering *lowering, Operand value);
