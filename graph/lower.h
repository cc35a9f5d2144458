/* Lowering: from the graph as written, and its inputs' types, to a typed program. */
#pragma once

#include "graph/bindings.h"
#include "ops/op.h"

/* What stands in for the elements of a summarised output. */
typedef enum Statistic {
  STATISTIC_NONE, /* the elements themselves */
  STATISTIC_SELECTED,
  STATISTIC_INVALID,
  STATISTIC_NUMBERS, /* valid, and not NaN */
  STATISTIC_MINIMUM,
  STATISTIC_MAXIMUM,
  STATISTIC_MEAN,
  STATISTIC_CORNER, /* the first of four */
  STATISTIC_COUNT = STATISTIC_CORNER + 4
} Statistic;

/* An array that the program writes. Its invalid elements already hold their nodata. */
typedef struct Result {
  const Element *output;
  Statistic statistic;
  Tensor tensor;
  ValueId mask; /* for an `extract`, else NO_VALUE */
  BackendSet backends;
} Result;

typedef struct Lowered {
  Program program;
  graphrun_type *outputs; /* by index */
  Result *results;
  int result_count;
} Lowered;

/* `summarised` has a flag for each output, or is null. Fails through the arena, with the file, line
 * and name of the element at fault. */
void lower_graph(Lowered *lowered, Arena *arena, const Bindings *bindings, const InputType *inputs,
                 const bool *summarised);
