/* A stage as the interpreter runs it: a list of vector loops over one block of elements, whose
 * intermediates live in a few slots that stay in the L1 cache.
 *
 * Cursors are numbered: first one for each access, then those of constants and slots. */
#pragma once

#include "graph/stage.h"

enum { NO_CURSOR = -1, CACHE_LINE = 64 };

typedef enum StepKind {
  STEP_INSTRUCTION, /* `source` is a primitive, a cast or a look-up */
  STEP_GATHER,      /* `source` is the instruction; it has no loop */
  STEP_SPLIT,       /* `source` is the access whose records it takes apart */
  STEP_JOIN,        /* `source` is the store whose records it puts together */
  STEP_SEGMENT      /* compiled code in place of several steps: see c_source.h */
} StepKind;

typedef struct Step {
  Loop *loop;
  const int *uses; /* as for a Loop */
  StepKind kind;
  int source;
} Step;

static inline int joined_lanes(const Stage *stage, const Step *join) {
  return stage->accesses[stage->stores[join->source].access].lanes;
}

/* What a cursor points at, unless a block points an access's elsewhere. */
typedef struct Place {
  int size;             /* of an element */
  const void *constant; /* one group, or a table; otherwise the cursor has a slot */
} Place;

typedef struct FoldStep {
  Fold *loop;
  Scalar k;
} FoldStep;

typedef struct Steps {
  Step *steps;
  Step *with_idioms; /* fewer steps, which leave the same results in the same cursors */
  Place *places;
  int step_count, count_with_idioms, cursor_count;
  int *cursors;       /* by instruction */
  int *sources;       /* by store: the cursor that holds its records after the last step */
  FoldStep *folds;    /* by store */
  int *users;         /* by instruction: how many need it. With none, it takes no step */
  bool takes_records; /* the last step gathers the one store's records whole */
} Steps;

void steps_build(Steps *steps, Arena *arena, const Stage *stage, const Loops *loops);
