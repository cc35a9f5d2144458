/* Whether strided views share memory. */
#pragma once

#include "core/shape.h"

typedef struct View {
  const char *data;
  int rank, element_size;
  const int64_t *shape, *strides;
  uintptr_t begin, end; /* of the bytes that it spans; equal if it is empty */
} View;

View view_make(const void *data, int element_size, int rank, const int64_t *shape,
               const int64_t *strides);

/* These two may answer true for a contrived layout that only interleaves. */
bool views_overlap(const View *a, const View *b);
bool view_overlaps_itself(const View *view);

/* Whether the two are the same bytes, element for element. */
bool views_coincide(const View *a, const View *b);
