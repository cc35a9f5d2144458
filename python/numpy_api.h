/* Python's and NumPy's C APIs. Every file includes this first, as Python requires. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

/* The files share one table of NumPy's functions, which module.c defines and fills. */
#define PY_ARRAY_UNIQUE_SYMBOL graphrun_numpy_api
#ifndef DEFINES_NUMPY_API
#define NO_IMPORT_ARRAY
#endif
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include "include/graphrun.h"

/* A method table holds every calling convention under one pointer type. */
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
