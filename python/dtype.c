#include "python/dtype.h"

#include <strings.h>

#include "python/error.h"

static const graphrun_dtype from_type_number[NPY_NTYPES_LEGACY] = {
    [NPY_BOOL] = GRAPHRUN_BOOL,
    [NPY_BYTE] = GRAPHRUN_INT8,
    [NPY_SHORT] = GRAPHRUN_INT16,
    [NPY_INT] = GRAPHRUN_INT32,
    [NPY_LONG] = sizeof(long) == 8 ? GRAPHRUN_INT64 : GRAPHRUN_INT32,
    [NPY_LONGLONG] = GRAPHRUN_INT64,
    [NPY_UBYTE] = GRAPHRUN_UINT8,
    [NPY_USHORT] = GRAPHRUN_UINT16,
    [NPY_UINT] = GRAPHRUN_UINT32,
    [NPY_ULONG] = sizeof(long) == 8 ? GRAPHRUN_UINT64 : GRAPHRUN_UINT32,
    [NPY_ULONGLONG] = GRAPHRUN_UINT64,
    [NPY_HALF] = GRAPHRUN_FLOAT16,
    [NPY_FLOAT] = GRAPHRUN_FLOAT32,
    [NPY_DOUBLE] = GRAPHRUN_FLOAT64,
    [NPY_CFLOAT] = GRAPHRUN_COMPLEX64,
    [NPY_CDOUBLE] = GRAPHRUN_COMPLEX128};

graphrun_dtype dtype_from_numpy(const PyArray_Descr *descr) {
  if ((unsigned)descr->type_num < NPY_NTYPES_LEGACY) return from_type_number[descr->type_num];
  /* Its name tells without an import, and its number depends on what else has registered types. */
  return strcmp(descr->typeobj->tp_name, "ml_dtypes.bfloat16") == 0 ||
                 strcmp(descr->typeobj->tp_name, "bfloat16") == 0
             ? GRAPHRUN_BFLOAT16
             : GRAPHRUN_NO_DTYPE;
}

graphrun_dtype dtype_from_name(const char *name) {
  for (graphrun_dtype dtype = GRAPHRUN_BOOL; graphrun_dtype_name(dtype); dtype++)
    if (strcasecmp(name, graphrun_dtype_name(dtype)) == 0) return dtype;
  return GRAPHRUN_NO_DTYPE;
}

/* NumPy knows the name "bfloat16" once ml_dtypes is imported. */
static bool import_bfloat16(void) {
  PyObject *module = PyImport_ImportModule("ml_dtypes");
  Py_XDECREF(module);
  if (module || !PyErr_ExceptionMatches(PyExc_ImportError)) return module != nullptr;
  PyErr_Clear();
  return raise_usage_error("NumPy holds bfloat16 only with the package ml_dtypes: install it, "
                           "cast the result, or pass a DLPack tensor as `out`");
}

static PyArray_Descr *look_up(graphrun_dtype dtype) {
  if (dtype == GRAPHRUN_BFLOAT16 && !import_bfloat16()) return nullptr;
  return (PyArray_Descr *)PyObject_CallFunction((PyObject *)&PyArrayDescr_Type, "s",
                                                graphrun_dtype_name(dtype));
}

PyArray_Descr *dtype_to_numpy(graphrun_dtype dtype) {
  static PyArray_Descr *known[GRAPHRUN_COMPLEX128 + 1];
  if (!known[dtype]) known[dtype] = look_up(dtype);
  Py_XINCREF(known[dtype]);
  return known[dtype];
}
