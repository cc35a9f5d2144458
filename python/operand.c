#include "python/operand.h"

#include "python/dlpack.h"
#include "python/dtype.h"
#include "python/error.h"
#include "python/objects.h"

static const graphrun_element *element_of(Role role) {
  return graphrun_graph_element(role.graph, role.kind, role.index);
}

bool refuse_operand(Role role, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  PyObject *cause = PyUnicode_FromFormatV(format, arguments);
  va_end(arguments);
  if (cause)
    raise_usage_error("%s '%s' %U", is_written(role) ? "output" : "input", element_of(role)->name,
                      cause);
  Py_XDECREF(cause);
  return false;
}

bool check_rank(Role role, int rank) {
  return (rank >= 0 && rank <= GRAPHRUN_MAX_RANK) ||
         refuse_operand(role, "has rank %d; the limit is %d", rank, GRAPHRUN_MAX_RANK);
}

bool is_python_number(PyObject *object) {
  return !PyArray_CheckExact(object) &&
         (PyLong_Check(object) || PyFloat_Check(object) || PyComplex_Check(object)) &&
         !PyArray_IsScalar(object, Generic);
}

/* Looks inside lists too, since NumPy drops the masks of the arrays that it stacks. */
static bool has_mask(PyObject *object, int depth) {
  if (PyArray_Check(object)) return !PyArray_CheckExact(object) && has_attribute(object, "_mask");
  if (depth == GRAPHRUN_MAX_RANK || !(PyList_Check(object) || PyTuple_Check(object))) return false;
  for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(object); i++)
    if (has_mask(PySequence_Fast_GET_ITEM(object, i), depth + 1)) return true;
  return false;
}

static bool check_unmasked(PyObject *object, Role role) {
  return !has_mask(object, 0) ||
         refuse_operand(role,
                        "is a masked array, and its mask would be lost: use a plain array, such as "
                        "x.filled(VALUE), with the option nodata={'%s': VALUE}",
                        element_of(role)->name);
}

/* Steals `object`, which may be null. */
static bool bind_array(PyObject *object, Role role, graphrun_tensor *tensor, Operand *operand) {
  operand->owner = object;
  if (!object || !(PyArray_CheckExact(object) || check_unmasked(object, role))) return false;
  PyArrayObject *array = (PyArrayObject *)object;
  tensor->dtype = dtype_from_numpy(PyArray_DESCR(array));
  tensor->rank = PyArray_NDIM(array);
  tensor->shape = operand->shape;
  tensor->strides = operand->strides;
  tensor->data = PyArray_DATA(array);
  tensor->byte_swapped = PyArray_ISBYTESWAPPED(array);
  if (!tensor->dtype)
    return refuse_operand(role, "has the unsupported dtype %S", PyArray_DESCR(array));
  if (is_written(role) && !PyArray_ISWRITEABLE(array)) return refuse_operand(role, "is read-only");
  if (is_written(role) && tensor->byte_swapped)
    return refuse_operand(role, "is not in this machine's byte order");
  if (!check_rank(role, tensor->rank)) return false;
  for (int axis = 0; axis < tensor->rank; axis++) {
    operand->shape[axis] = PyArray_DIM(array, axis);
    operand->strides[axis] = PyArray_STRIDE(array, axis);
  }
  return true;
}

static bool bind_path(PyObject *path, graphrun_tensor *tensor, Operand *operand) {
  if (!PyUnicode_FSConverter(path, &operand->owner)) return false;
  tensor->file = PyBytes_AS_STRING(operand->owner);
  return true;
}

/* The first of the types, in graphrun's order, whose kind holds a Python number. */
static graphrun_dtype first_dtype_for(PyObject *number) {
  if (PyBool_Check(number)) return GRAPHRUN_BOOL;
  if (PyLong_Check(number)) return GRAPHRUN_INT8;
  return PyFloat_Check(number) ? GRAPHRUN_FLOAT16 : GRAPHRUN_COMPLEX64;
}

/* A Python number has no type of its own, so it takes the declared one if that is of its kind. */
static PyObject *number_as_array(PyObject *number, Role role) {
  const graphrun_dtype declared =
      dtype_from_name(element_of(role)->dtype ? element_of(role)->dtype : "");
  if (declared < first_dtype_for(number)) return PyArray_FROM_O(number);
  PyArray_Descr *descr = dtype_to_numpy(declared);
  PyObject *array = descr ? PyArray_FromAny(number, descr, 0, 0, 0, nullptr) : nullptr;
  if (!array && PyErr_ExceptionMatches(PyExc_OverflowError)) {
    PyErr_Clear();
    refuse_operand(role, "is %R, which does not fit %s", number, graphrun_dtype_name(declared));
  }
  return array;
}

bool operand_bind(Operand *operand, Role role, Stream *stream, graphrun_tensor *tensor) {
  PyObject *object = operand->given;
  if (PyArray_Check(object)) return bind_array(Py_NewRef(object), role, tensor, operand);
  if (!is_written(role) && is_python_number(object))
    return bind_array(number_as_array(object, role), role, tensor, operand);
  if (dlpack_is_offered(object)) return dlpack_bind(operand, role, stream, tensor);
  if (PyUnicode_Check(object) || has_attribute(object, "__fspath__"))
    return bind_path(object, tensor, operand);
  if (is_written(role))
    return refuse_operand(role, "must be an array, a DLPack tensor or a path, not %s",
                          Py_TYPE(object)->tp_name);
  return check_unmasked(object, role) && bind_array(PyArray_FROM_O(object), role, tensor, operand);
}
