/* The bytes of a region of a dense array, as nested loops over the longest possible runs. */
#pragma once

#include "core/window.h"

typedef struct RunLoop {
  int64_t count;
  int64_t stride;        /* in the array */
  int64_t packed_stride; /* in a copy of the region without gaps */
} RunLoop;

typedef struct Runs {
  int64_t start, size; /* of the first run, in bytes */
  int depth;
  RunLoop loops[MAX_RANK]; /* innermost first */
} Runs;

/* The region is not empty, and the strides are positive. */
void runs_of_region(const Window *region, const int64_t *strides, int64_t element_size, Runs *runs);
