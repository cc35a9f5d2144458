/* What the caller and the data give to a graph's names: the values of params, the sizes of named
 * dimensions, and the types of inputs. Failures go through the arena. */
#pragma once

#include "graph/graph.h"

enum { UNKNOWN_SIZE = -1 };

typedef struct InputType {
  Dtype dtype;
  Shape shape;
  bool byte_swapped;
  const char *nodata; /* the file's own tag, or null */
  bool masked;        /* its source has a mask */
  bool transposed;    /* a file that is not in C order */
} InputType;

typedef struct Dimension {
  int64_t size;
  const char *origin; /* what first gave it */
} Dimension;

typedef struct Bindings {
  Arena *arena;
  const Graph *graph;
  const char **params;                        /* by index: the caller's value, or null */
  const char **input_nodata, **output_nodata; /* likewise */
  const Expression *window;                   /* or null */
  const bool *unwanted;                       /* by output: those to leave out; or null */
  Overflow overflow;
  BackendSet backends;
  Table dimension_names;
  Dimension *dimensions;
  int dimension_count;
  const Shape *first_shape; /* of the first input accepted, or null */
} Bindings;

/* Checks and copies what the options say about the graph. */
void bindings_start(Bindings *bindings, Arena *arena, const Graph *graph,
                    const graphrun_options *options);

Number bindings_param(const Bindings *bindings, const Element *param);
/* UNKNOWN_SIZE if it is not known, or no dimension has this name. */
int64_t bindings_dimension(const Bindings *bindings, const char *name);
/* The shape that an element declares, as far as it is known; one unknown axis if it has none. */
Shape bindings_declared_shape(const Bindings *bindings, const Element *element);

/* Checks an input against its declaration, and learns the dimensions that it names. Keeps `type`.
 */
void bindings_accept_input(Bindings *bindings, const Element *input, const InputType *type);
/* Makes up a type for an input that has no data. */
InputType bindings_assume_input(const Bindings *bindings, const Element *input);
