/* The state that the passes of fusion share. */
#pragma once

#include "scheduler/fusion.h"

/* Something that a stage must do at each point of a shape: store values, or just check a fault. */
typedef struct Root {
  const Shape *shape;
  const Array *array; /* null if it stores nothing */
  ValueId values[MAX_LANES];
  int run;
  ValueId fault, mask;
  int axis; /* along which a piece of a concatenation starts at `start` */
  int64_t start;
  const Value *fold; /* or null */
  const Element *output;
  BackendSet backends;
  int level;             /* its stage comes after those of lower levels */
  ValueId early;         /* if a stage of the same level turned out to need this value in memory */
  bool is_slice;         /* its values too are taken from `start` on */
  const ValueId *faults; /* in place of `fault`: one for each of the `run` elements */
} Root;

typedef struct Fuser {
  Arena *arena;
  const Program *program;
  const Layouts *layouts;
  Fused *fused;
  Root *roots;
  int root_count;
  /* By value. */
  bool *stored;        /* it reaches memory, and other stages load it */
  const Array **homes; /* where it is in memory, once that is known */
  int *levels;
  BackendSet *backends; /* that allow it and all that is fused beneath it */
  bool *used;

  Table input_names;
  const Array **inputs;
  int input_count;
} Fuser;

static inline bool value_is_leaf(const Value *value) {
  return value->kind <= VALUE_INDEX;
}

/* The operands that a value's stage computes or loads element by element. */
static inline int fused_sources(const Value *value, const ValueId **sources) {
  const int count = value_sources(value, sources), table = value->kind == VALUE_GATHER;
  *sources += table;
  return count - table;
}

/* The values that a root computes, in `values`, which has room for MOST_ROOT_VALUES. */
enum { MOST_ROOT_VALUES = 2 * MAX_LANES + 2 };
int root_values(const Root *root, ValueId *values);

/* borders.c: fills in `backends`, narrows those of the roots, and adds to `stored`. */
void draw_borders(Fuser *fuser);

/* storage.c: fills in `stored`, `levels`, `backends` and `used`, given the roots so far. */
void choose_stored_values(Fuser *fuser);

/* fusion.c: an input under its own shape, or under another if it lies in C order. */
const Array *input_array(Fuser *fuser, const Value *input, const Shape *shape);
/* The temporary that holds a value; asking for it makes sure that some stage stores it. */
const Array *home_of(Fuser *fuser, ValueId id);

/* stage_builder.c. The roots have one shape. May add more to the fuser. */
void build_stage(Fuser *fuser, Stage *stage, const Root *roots, int count);

/* unrolling.c: builds the stage again, if it gains by having a short axis written out. */
void unroll_short_axis(Fuser *fuser, Stage *stage, const Root *roots, int count);
