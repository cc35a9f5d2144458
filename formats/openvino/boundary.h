/* The graph's inputs and outputs, from Parameter and Result layers. */
#pragma once

#include "formats/openvino/net.h"

/* Start with `{net}`. */
typedef struct Boundary {
  Net *net;
  int dimension_count; /* of the dynamic sizes so far, which are named d0, d1 ... */
} Boundary;

void boundary_add_input(Boundary *boundary, const Layer *parameter);
void boundary_add_output(Boundary *boundary, const Layer *result, const Recipe *recipe);
/* Lets a layer's input or output be found by its other names. All have been added by now, so that
 * none loses its own name to an alias. */
void boundary_add_aliases(Boundary *boundary, const Layer *layer);
