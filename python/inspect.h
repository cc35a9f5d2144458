/* Graph.plan() and graphrun.ops(): what the library says of itself, as lists of dicts. */
#pragma once

#include "python/call.h"

PyObject *inspect_stages(Graph *graph, const Arguments *arguments);
PyObject *inspect_ops(PyObject *module, PyObject *unused);
