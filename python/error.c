#include "python/error.h"

static PyObject *error_type;

static const char *const status_names[] = {
    [GRAPHRUN_ERROR_USAGE] = "usage",     [GRAPHRUN_ERROR_GRAPH] = "graph",
    [GRAPHRUN_ERROR_FILE] = "file",       [GRAPHRUN_ERROR_FAULT] = "fault",
    [GRAPHRUN_ERROR_BACKEND] = "backend", [GRAPHRUN_ERROR_MEMORY] = "memory",
    [GRAPHRUN_CANCELLED] = "cancelled"};

bool error_add_to_module(PyObject *module) {
  PyObject *defaults = Py_BuildValue("{ss}", "status", status_names[GRAPHRUN_ERROR_USAGE]);
  if (!defaults) return false;
  error_type = PyErr_NewExceptionWithDoc(
      "graphrun.Error",
      "A failure to load, plan or run a graph.\n\n"
      "`status` is 'usage', 'graph', 'file', 'fault', 'backend' or 'memory'.",
      nullptr, defaults);
  Py_DECREF(defaults);
  return error_type && PyModule_AddObjectRef(module, "Error", error_type) == 0;
}

/* Steals `message`, which may be null. */
static bool raise_message(graphrun_status status, PyObject *message) {
  PyObject *exception = message ? PyObject_CallOneArg(error_type, message) : nullptr;
  PyObject *name = exception ? PyUnicode_FromString(status_names[status]) : nullptr;
  if (name && PyObject_SetAttrString(exception, "status", name) == 0)
    PyErr_SetObject(error_type, exception);
  Py_XDECREF(name);
  Py_XDECREF(exception);
  Py_XDECREF(message);
  return false;
}

bool raise_error(const graphrun_error *error) {
  /* %s replaces what is not UTF-8, as a file name may not be. */
  return raise_message(error->status, PyUnicode_FromFormat("%s", error->message));
}

bool raise_usage_error(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  PyObject *message = PyUnicode_FromFormatV(format, arguments);
  va_end(arguments);
  return raise_message(GRAPHRUN_ERROR_USAGE, message);
}

bool raise_wrong_type(const char *what, const char *expected, PyObject *value) {
  PyErr_Format(PyExc_TypeError, "%s must be %s, not %s", what, expected, Py_TYPE(value)->tp_name);
  return false;
}
