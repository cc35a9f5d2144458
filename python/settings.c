#include "python/settings.h"

#include "python/objects.h"
#include "python/operand.h"

/* Sheds any subclass, whose repr need not be a number. */
static PyObject *plain_number(PyObject *number) {
  if (PyBool_Check(number) || PyFloat_CheckExact(number)) return Py_NewRef(number);
  if (PyLong_Check(number)) return PyNumber_Index(number);
  if (PyFloat_Check(number)) return PyFloat_FromDouble(PyFloat_AS_DOUBLE(number));
  return PyComplex_FromCComplex(PyComplex_AsCComplex(number));
}

static PyObject *plain_value(PyObject *name, PyObject *value, const char *what) {
  if (value == Py_None) return PyUnicode_FromString("none");
  if (PyUnicode_Check(value)) return as_plain_text(value, what);
  PyObject *number =
      PyArray_CheckScalar(value) ? PyObject_CallMethod(value, "item", nullptr) : Py_NewRef(value);
  if (!number) return nullptr;
  PyObject *plain = is_python_number(number)
                        ? plain_number(number)
                        : PyErr_Format(PyExc_TypeError, "%s[%R] must be a number, not %s", what,
                                       name, Py_TYPE(value)->tp_name);
  Py_DECREF(number);
  return plain;
}

/* Converting a value can run Python code that changes the dict, so the items are taken first. */
static PyObject *flat_items(PyObject *dict) {
  PyObject *items = PyTuple_New(2 * PyDict_GET_SIZE(dict)), *name, *value;
  for (Py_ssize_t at = 0, i = 0;
       items && i < PyTuple_GET_SIZE(items) && PyDict_Next(dict, &at, &name, &value); i += 2) {
    PyTuple_SET_ITEM(items, i, Py_NewRef(name));
    PyTuple_SET_ITEM(items, i + 1, Py_NewRef(value));
  }
  return items;
}

static bool replace_item(PyObject *tuple, Py_ssize_t i, PyObject *item) {
  return item && PyTuple_SetItem(tuple, i, item) == 0;
}

PyObject *settings_read(PyObject *mapping, const char *what) {
  if (is_absent(mapping)) return PyTuple_New(0);
  PyObject *dict = as_dict(mapping, what);
  PyObject *settings = dict ? flat_items(dict) : nullptr;
  Py_XDECREF(dict);
  for (Py_ssize_t i = 0; settings && i < PyTuple_GET_SIZE(settings); i += 2) {
    PyObject **pair = &PyTuple_GET_ITEM(settings, i);
    if (!replace_item(settings, i, as_plain_text(pair[0], "a name")) ||
        !replace_item(settings, i + 1, plain_value(pair[0], pair[1], what)))
      Py_CLEAR(settings);
  }
  return settings;
}

static bool same_bits(double a, double b) {
  const union {
    double values[2];
    uint64_t bits[2];
  } both = {{a, b}};
  return both.bits[0] == both.bits[1];
}

static bool same_item(PyObject *a, PyObject *b) {
  if (a == b) return true;
  if (Py_TYPE(a) != Py_TYPE(b)) return false;
  if (PyFloat_CheckExact(a) || PyComplex_CheckExact(a))
    return same_bits(PyComplex_RealAsDouble(a), PyComplex_RealAsDouble(b)) &&
           same_bits(PyComplex_ImagAsDouble(a), PyComplex_ImagAsDouble(b));
  return PyObject_RichCompareBool(a, b, Py_EQ) == 1;
}

bool settings_equal(PyObject *a, PyObject *b) {
  if (PyTuple_GET_SIZE(a) != PyTuple_GET_SIZE(b)) return false;
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(a); i++)
    if (!same_item(PyTuple_GET_ITEM(a, i), PyTuple_GET_ITEM(b, i))) return false;
  return true;
}

/* Python's own spelling has brackets, and may lose the sign of a zero. */
static PyObject *spell_complex(PyObject *number) {
  const Py_complex z = PyComplex_AsCComplex(number);
  char *real = PyOS_double_to_string(z.real, 'r', 0, Py_DTSF_ADD_DOT_0, nullptr);
  char *imag = PyOS_double_to_string(z.imag, 'r', 0, Py_DTSF_SIGN, nullptr);
  PyObject *text = real && imag ? PyUnicode_FromFormat("%s%sj", real, imag) : PyErr_NoMemory();
  PyMem_Free(imag);
  PyMem_Free(real);
  return text;
}

static PyObject *spell_item(const void *items, size_t i) {
  PyObject *item = ((PyObject *const *)items)[i];
  return PyComplex_CheckExact(item) ? spell_complex(item) : PyObject_Str(item);
}

PyObject *settings_spell(PyObject *settings) {
  return tuple_of(PySequence_Fast_ITEMS(settings), PyTuple_GET_SIZE(settings), spell_item);
}

graphrun_setting *settings_list(PyObject *spelled, size_t *count) {
  *count = PyTuple_GET_SIZE(spelled) / 2;
  graphrun_setting *list = PyMem_New(graphrun_setting, *count);
  if (!list) PyErr_NoMemory();
  for (size_t i = 0; list && i < *count; i++) {
    list[i].name = PyUnicode_AsUTF8(PyTuple_GET_ITEM(spelled, 2 * i));
    list[i].value = PyUnicode_AsUTF8(PyTuple_GET_ITEM(spelled, 2 * i + 1));
    if (!list[i].name || !list[i].value) {
      PyMem_Free(list);
      return nullptr;
    }
  }
  return list;
}
