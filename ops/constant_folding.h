/* Works out, while a program is built, the elements of a tensor that depends on no input. */
#pragma once

#include "ops/op.h"

/* One element of one value, counted in C order. */
typedef struct Spot {
  int64_t value, position;
} Spot;

/* Start with `{program}`. It remembers every element, so none is worked out twice. */
typedef struct Folder {
  Program *program;
  Table known;
  Scalar *scalars;
  int scalar_count;
  Spot *pending;
  int pending_count, pending_room;
  bool met_input;
} Folder;

enum { MOST_FOLDING_STEPS = 1 << 20 };

/* The elements of a real tensor, in C order. Null if one depends on an input, is invalid or has a
 * fault, or if they take over MOST_FOLDING_STEPS steps. */
const Number *fold_elements(Folder *folder, Tensor x);
