/* graphrun.Graph: a graph, the options that it runs with, and its plans. */
#pragma once

#include "python/plan.h"

typedef struct Graph {
  PyObject ob_base;
  graphrun_graph *library;
  PyObject *options;
  PyObject *inputs, *outputs, *params; /* tuples of interned names, in the library's order */
  PlanCache plans;
} Graph;

bool graph_add_to_module(PyObject *module);

/* Takes over `library`, even on failure. */
Graph *graph_wrap(graphrun_graph *library, PyObject *options);
