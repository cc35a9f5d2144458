/* Graph.run(). */
#pragma once

#include "python/call.h"

/* Returns a dict of the outputs by name, unless it `unwraps`. */
PyObject *run_graph(Graph *graph, const Arguments *arguments);
