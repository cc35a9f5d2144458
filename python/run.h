/* Graph.run(). */
#pragma once

#include "python/call.h"

/* Returns a dict of the outputs by name. */
PyObject *run(Graph *graph, const Arguments *arguments);
