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

/* Returns false to end the search. `other` has the lower number. */
typedef bool NeighbourVisitor(void *context, int written, int other);

/* Visits each pair of views whose spans meet, and of which one at least is written: those from
 * `first_written` on are. `order` is room for `count` numbers. False if the visitor said so. */
bool views_visit_neighbours(const View *views, int first_written, int count, int *order,
                            NeighbourVisitor *visit, void *context);
