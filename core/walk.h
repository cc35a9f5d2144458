/* A window as loops see it: a count for each axis, outermost first, and where several operands
 * stand. It collapses contiguous axes, and is walked as 2D slices. */
#pragma once

#include "core/shape.h"

enum { NO_AXIS = -1 };

/* Rows of a slice that are walked together, so that what they share stays in the L1 cache. */
enum { FEW_ROWS = 8, BAND_ROWS = 16 };

typedef struct Walk {
  int rank;
  int width;  /* operands */
  int pinned; /* an axis that must stay one of its own, or NO_AXIS */
  bool collapsed;
  int64_t counts[MAX_RANK];
  int64_t *offsets; /* of each operand at the current slice */
  int64_t *strides; /* a row of `width` for each axis, with room for two rows at least */
} Walk;

static inline int64_t *walk_strides(const Walk *walk, int axis) {
  return walk->strides + (ptrdiff_t)axis * walk->width;
}

/* Drops axes of one element, and merges neighbours that are contiguous in every operand. Leaves
 * two axes at least: the last two are the rows and columns of a slice. */
void walk_collapse(Walk *walk);
/* Where slices would be tiny, makes the longest outer axis their rows. This reorders elements. */
void walk_enlarge_slices(Walk *walk);
/* Moves `offsets` to the next slice. `index` starts as zeros; false after the last slice, when the
 * offsets are back at the first. */
bool walk_next_slice(const Walk *walk, int64_t *index);
