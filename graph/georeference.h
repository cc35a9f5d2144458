/* Carries georeferencing through a program, from its inputs to its outputs. */
#pragma once

#include "core/grid.h"
#include "graph/lower.h"

/* Gives a grid or null for each output, from the same for each input, whose last two axes are its
 * rows and columns. Fails through the program's arena where rasters on different grids meet. */
const Grid **georeference(const Lowered *lowered, const Graph *graph, const Grid *const *inputs);
