/* The keyword options of load(), parse() and evaluate(). Once read they are a tuple of checked,
 * hashable values, so that they can be part of a cache's key. */
#pragma once

#include "python/numpy_api.h"

bool options_init(void);

bool is_option(PyObject *keyword);
/* Which of evaluate()'s other own keywords it is, or -1. */
enum { RESERVED_OUT, RESERVED_CUDA_STREAM, RESERVED_COUNT };
int reserved_index(PyObject *keyword);

/* Reads the options among the keyword arguments of a vectorcall, and passes over the others. */
PyObject *options_read(PyObject *const *values, PyObject *keywords);

/* Fills in all but the params. `library` points into `options`; PyMem_Free its `nodata`. */
bool options_apply(PyObject *options, graphrun_options *library);
