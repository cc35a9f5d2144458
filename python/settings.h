/* Named scalars: params and nodata values. Settings are a flat tuple, name, value, name, value ...
 * of immutable built-in objects, so that they can be kept and compared later. */
#pragma once

#include "python/numpy_api.h"

/* Values may be Python or NumPy numbers, None, or text as on the command line. */
PyObject *settings_read(PyObject *mapping, const char *what);

/* Whether they would be spelled alike: 1 is not 1.0, 0.0 is not -0.0, and NaN is NaN. */
bool settings_equal(PyObject *a, PyObject *b);

/* The same settings with every value as text. */
PyObject *settings_spell(PyObject *settings);

/* Spelled settings as the library takes them. The array points into `spelled`; PyMem_Free it. */
graphrun_setting *settings_list(PyObject *spelled, size_t *count);
