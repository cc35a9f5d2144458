/* graphrun.Error. Throughout the module, false or null means that an exception is set. */
#pragma once

#include "python/numpy_api.h"

bool error_add_to_module(PyObject *module);

/* These raise an exception and yield false. Formats are those of PyUnicode_FromFormat. */
bool raise_error(const graphrun_error *error);
bool raise_usage_error(const char *format, ...);
/* A TypeError: "`what` must be `expected`, not" the type of `value`. */
bool raise_wrong_type(const char *what, const char *expected, PyObject *value);

/* Passes on the outcome of a call to the library. */
static inline bool succeeded(graphrun_status status, const graphrun_error *error) {
  return status == GRAPHRUN_OK || raise_error(error);
}
