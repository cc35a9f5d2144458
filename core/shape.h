/* Shapes, and the strides that lay them out in memory. */
#pragma once

#include "include/graphrun.h"

enum { MAX_RANK = GRAPHRUN_MAX_RANK };

/* Leaves room to count a tensor's bytes in an int64_t. */
constexpr int64_t MAX_ELEMENTS = INT64_C(1) << 58;

typedef struct Shape {
  int rank;
  int64_t dims[MAX_RANK];
} Shape;

/* A short text, returned by value so that it can stand among a message's arguments. */
typedef struct Label {
  char text[256];
} Label;

/* Whether no size is negative, and the sizes other than 0 multiply to at most MAX_ELEMENTS. Check
 * every shape that comes from outside: the other functions assume it. */
bool shape_is_sane(const Shape *shape);
int64_t shape_count(const Shape *shape);
bool shape_equal(const Shape *a, const Shape *b);
/* NumPy's broadcasting. `result` may be one of the operands. */
bool shape_broadcast(const Shape *a, const Shape *b, Shape *result);
/* As Python prints it: "(3, 4)", "(5,)". */
Label shape_label(const Shape *shape);

/* Strides are in bytes. */
void strides_in_c_order(const Shape *shape, int64_t element_size, int64_t *strides);
bool strides_are_c_order(const Shape *shape, int64_t element_size, const int64_t *strides);
/* Lists the axes from that of the largest stride to that of the smallest; ties keep their order. */
void strides_order(int rank, const int64_t *strides, int *axes);
/* Strides without gaps, with the axes nested as `axes` lists them, outermost first. */
void strides_in_order(const Shape *shape, int64_t element_size, const int *axes, int64_t *strides);
