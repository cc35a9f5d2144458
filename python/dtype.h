/* graphrun's element types, to and from NumPy's. */
#pragma once

#include "python/numpy_api.h"

/* GRAPHRUN_NO_DTYPE if graphrun has no such type. Never raises. */
graphrun_dtype dtype_from_numpy(const PyArray_Descr *descr);
graphrun_dtype dtype_from_name(const char *name);

/* A new reference. The first call for bfloat16 imports ml_dtypes. */
PyArray_Descr *dtype_to_numpy(graphrun_dtype dtype);
