/* Finds where one of the loops' idioms can do several instructions in one step. */
#pragma once

#include "graph/stage.h"

typedef struct Fit {
  Loop *loop;                       /* or null, if no idiom ends at this instruction */
  int operands[1 + IDIOM_OPERANDS]; /* from 1 on; NO_INSTRUCTION for those that it lacks */
  bool absorbed;                    /* by the idiom of a later instruction */
} Fit;

/* By instruction. `users` counts those that need each. */
const Fit *fit_idioms(Arena *arena, const Stage *stage, const Loops *loops, const int *users);
