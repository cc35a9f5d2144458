#include "python/objects.h"

#include "python/error.h"

bool has_attribute(PyObject *object, const char *name) {
  PyObject *interned = PyUnicode_InternFromString(name);
  const bool found = interned && PyObject_HasAttr(object, interned);
  if (!interned) PyErr_Clear();
  Py_XDECREF(interned);
  return found;
}

const char *as_c_string(PyObject *text, const char *what) {
  if (!PyUnicode_Check(text)) {
    raise_wrong_type(what, "a str", text);
    return nullptr;
  }
  Py_ssize_t size;
  const char *bytes = PyUnicode_AsUTF8AndSize(text, &size);
  if (!bytes || strlen(bytes) == (size_t)size) return bytes;
  raise_usage_error("%s holds a NUL character", what);
  return nullptr;
}

PyObject *as_plain_text(PyObject *text, const char *what) {
  return as_c_string(text, what) ? PyUnicode_FromObject(text) : nullptr;
}

PyObject *as_dict(PyObject *mapping, const char *what) {
  if (PyDict_CheckExact(mapping)) return Py_NewRef(mapping);
  if (has_attribute(mapping, "keys")) return PyObject_CallOneArg((PyObject *)&PyDict_Type, mapping);
  raise_wrong_type(what, "a mapping of names", mapping);
  return nullptr;
}

PyObject *tuple_of(const void *items, size_t count,
                   PyObject *(*item)(const void *items, size_t i)) {
  PyObject *tuple = PyTuple_New((Py_ssize_t)count);
  for (size_t i = 0; tuple && i < count; i++) {
    PyObject *made = item(items, i);
    if (made)
      PyTuple_SET_ITEM(tuple, i, made);
    else
      Py_CLEAR(tuple);
  }
  return tuple;
}

int keyword_index(PyObject *keyword, PyObject *const *names, int count) {
  for (int i = 0; i < count; i++)
    if (keyword == names[i]) return i;
  if (PyUnicode_CHECK_INTERNED(keyword)) return -1;
  for (int i = 0; i < count; i++)
    if (PyUnicode_Compare(keyword, names[i]) == 0) return i;
  return -1;
}

bool intern_all(const char *const *texts, PyObject **names, int count) {
  for (int i = 0; i < count; i++)
    if (!(names[i] = PyUnicode_InternFromString(texts[i]))) return false;
  return true;
}

bool raise_unexpected_keyword(const char *function, PyObject *keyword) {
  PyErr_Format(PyExc_TypeError, "%s() got an unexpected keyword argument %R", function, keyword);
  return false;
}
