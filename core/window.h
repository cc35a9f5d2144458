/* A window is a box of indices: a start, an end and a step on each axis. */
#pragma once

#include "core/arithmetic.h"
#include "core/shape.h"

/* The indices start, start + step ... below end. The step is positive. */
typedef struct Range {
  int64_t start, end, step;
} Range;

typedef struct Window {
  int rank;
  Range axes[MAX_RANK];
} Window;

static inline int64_t range_count(Range range) {
  const int64_t span = max64(range.end - range.start, 0);
  return range.step == 1 ? span : divide_up(span, range.step);
}

void window_whole(const Shape *shape, Window *window);
void window_shape(const Window *window, Shape *shape);
int64_t window_count(const Window *window);

/* Whether every index of `part` is one of `parent`'s. */
bool window_contains(const Window *parent, const Window *part);

/* Part number `index` of `parts` along one axis. Sizes differ by at most one; some may be empty. */
Range range_split(Range range, int64_t index, int64_t parts);
