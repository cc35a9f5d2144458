#include "python/options.h"

#include "python/error.h"
#include "python/objects.h"
#include "python/settings.h"

enum { THREADS, MEMORY, COMPILE, BACKEND, OVERFLOW, WINDOW, NODATA, COMPRESS, OPTION_COUNT };

static const char *const option_names[OPTION_COUNT] = {"threads",  "memory", "compile", "backend",
                                                       "overflow", "window", "nodata",  "compress"};
static PyObject *option_keywords[OPTION_COUNT];

static const char *const reserved_names[RESERVED_COUNT] = {"out", "cuda_stream"};
static PyObject *reserved_keywords[RESERVED_COUNT];

bool options_init(void) {
  return intern_all(option_names, option_keywords, OPTION_COUNT) &&
         intern_all(reserved_names, reserved_keywords, RESERVED_COUNT);
}

int reserved_index(PyObject *keyword) {
  return keyword_index(keyword, reserved_keywords, RESERVED_COUNT);
}

bool is_option(PyObject *keyword) {
  return keyword_index(keyword, option_keywords, OPTION_COUNT) >= 0;
}

static PyObject *read_amount(PyObject *value, const char *name, Py_ssize_t most) {
  if (!PyIndex_Check(value)) {
    raise_wrong_type(name, "an int", value);
    return nullptr;
  }
  const Py_ssize_t amount = PyNumber_AsSsize_t(value, nullptr);
  if (amount >= 0 && amount <= most) return PyLong_FromSsize_t(amount);
  if (!PyErr_Occurred()) raise_usage_error("%s must be from 0 to %zd, not %S", name, most, value);
  return nullptr;
}

static PyObject *read_compile(PyObject *value) {
  static const char *const modes[] = {[GRAPHRUN_COMPILE_OFF] = "off",
                                      [GRAPHRUN_COMPILE_AUTO] = "auto",
                                      [GRAPHRUN_COMPILE_WAIT] = "wait"};
  const char *mode = as_c_string(value, "compile");
  if (!mode) return nullptr;
  for (int i = 0; i < COUNT_OF(modes); i++)
    if (strcmp(mode, modes[i]) == 0) return PyLong_FromLong(i);
  raise_usage_error("compile must be 'auto', 'wait' or 'off', not %R", value);
  return nullptr;
}

static PyObject *spell_bound(const void *bounds, size_t i) {
  PyObject *bound = ((PyObject *const *)bounds)[i];
  return bound == Py_None ? PyUnicode_FromString("") : PyNumber_ToBase(bound, 10);
}

/* Steals `parts`, which may be null. */
static PyObject *join(const char *separator, PyObject *parts) {
  PyObject *between = parts ? PyUnicode_FromString(separator) : nullptr;
  PyObject *text = between ? PyUnicode_Join(between, parts) : nullptr;
  Py_XDECREF(between);
  Py_XDECREF(parts);
  return text;
}

static PyObject *spell_slice(const void *slices, size_t i) {
  PyObject *item = ((PyObject *const *)slices)[i];
  if (item == Py_Ellipsis) return PyUnicode_FromString("...");
  if (!PySlice_Check(item)) {
    raise_wrong_type("window", "a str or slices", item);
    return nullptr;
  }
  const PySliceObject *slice = (const PySliceObject *)item;
  PyObject *const bounds[] = {slice->start, slice->stop, slice->step};
  return join(":", tuple_of(bounds, slice->step == Py_None ? 2 : 3, spell_bound));
}

static PyObject *read_window(PyObject *value) {
  if (PyUnicode_Check(value)) return as_plain_text(value, "window");
  if (!PyTuple_Check(value)) return spell_slice(&value, 0);
  return join(", ", tuple_of(PySequence_Fast_ITEMS(value), PyTuple_GET_SIZE(value), spell_slice));
}

static PyObject *read_nodata(PyObject *value) {
  PyObject *settings = settings_read(value, "nodata");
  PyObject *spelled = settings ? settings_spell(settings) : nullptr;
  Py_XDECREF(settings);
  return spelled;
}

static PyObject *read_option(const void *given, size_t option) {
  PyObject *value = ((PyObject *const *)given)[option];
  if (is_absent(value)) Py_RETURN_NONE;
  switch (option) {
  case THREADS: return read_amount(value, "threads", INT_MAX);
  case MEMORY: return read_amount(value, "memory", PY_SSIZE_T_MAX);
  case COMPILE: return read_compile(value);
  case WINDOW: return read_window(value);
  case NODATA: return read_nodata(value);
  default: return as_plain_text(value, option_names[option]);
  }
}

PyObject *options_read(PyObject *const *values, PyObject *keywords) {
  PyObject *given[OPTION_COUNT] = {};
  for (Py_ssize_t i = 0; i < keyword_count(keywords); i++) {
    const int option = keyword_index(PyTuple_GET_ITEM(keywords, i), option_keywords, OPTION_COUNT);
    if (option >= 0) given[option] = values[i];
  }
  return tuple_of(given, OPTION_COUNT, read_option);
}

static Py_ssize_t amount_or(PyObject *value, Py_ssize_t absent) {
  return value == Py_None ? absent : PyLong_AsSsize_t(value);
}

static const char *text_or_null(PyObject *value) {
  return value == Py_None ? nullptr : PyUnicode_AsUTF8(value);
}

bool options_apply(PyObject *options, graphrun_options *library) {
  PyObject *const *values = PySequence_Fast_ITEMS(options);
  library->threads = (int)amount_or(values[THREADS], 0);
  library->memory = amount_or(values[MEMORY], 0);
  library->compile = (graphrun_compile)amount_or(values[COMPILE], GRAPHRUN_COMPILE_AUTO);
  library->backends = text_or_null(values[BACKEND]);
  library->overflow = text_or_null(values[OVERFLOW]);
  library->compress = text_or_null(values[COMPRESS]);
  library->window = text_or_null(values[WINDOW]);
  if (values[NODATA] != Py_None)
    library->nodata = settings_list(values[NODATA], &library->nodata_count);
  return !PyErr_Occurred();
}
