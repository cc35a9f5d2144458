/* A call of evaluate() that repeats a recent one, with other arrays, finds its graph and the place
 * of each operand without building a dict or a key. */
#pragma once

#include "python/call.h"

/* The keywords of a call, and their values. */
typedef struct Keywords {
  PyObject *names; /* a tuple, or null */
  PyObject *const *values;
} Keywords;

enum { MOST_REPEATED_KEYWORDS = 16 };

/* A new reference, and the inputs in the graph's order; or null, with no exception. */
Graph *repeat_find(PyObject *text, Keywords keywords, PyObject *inputs[MOST_REPEATED_KEYWORDS]);
void repeat_remember(PyObject *text, Keywords keywords, Graph *graph);
