/* graphrun.evaluate(): statements run on keyword operands, through a cache of their graphs. */
#pragma once

#include "python/numpy_api.h"

bool evaluate_init(void);

PyObject *evaluate_text(PyObject *text, PyObject *const *values, PyObject *names);
