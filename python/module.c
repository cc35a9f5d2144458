/* The module's functions, and its start-up. */
#define DEFINES_NUMPY_API
#include "python/numpy_api.h"

#include "python/device_array.h"
#include "python/dlpack.h"
#include "python/error.h"
#include "python/evaluate.h"
#include "python/graph.h"
#include "python/inspect.h"
#include "python/objects.h"
#include "python/options.h"

static bool check_one_argument(const char *function, Py_ssize_t positional) {
  if (positional == 1) return true;
  PyErr_Format(PyExc_TypeError, "%s() takes 1 positional argument, not %zd", function, positional);
  return false;
}

static bool check_only_options(const char *function, PyObject *keywords) {
  for (Py_ssize_t i = 0; i < keyword_count(keywords); i++)
    if (!is_option(PyTuple_GET_ITEM(keywords, i)))
      return raise_unexpected_keyword(function, PyTuple_GET_ITEM(keywords, i));
  return true;
}

static bool load_file(PyObject *path, graphrun_graph **graph) {
  PyObject *bytes;
  if (!PyUnicode_FSConverter(path, &bytes)) return false;
  graphrun_error error;
  PyThreadState *thread = PyEval_SaveThread();
  const graphrun_status status = graphrun_graph_load(PyBytes_AS_STRING(bytes), graph, &error);
  PyEval_RestoreThread(thread);
  Py_DECREF(bytes);
  return succeeded(status, &error);
}

static bool parse_text(PyObject *text, graphrun_graph **graph) {
  const char *xml;
  Py_ssize_t size;
  if (!PyArg_Parse(text, "s#:parse", &xml, &size)) return false;
  graphrun_error error;
  PyThreadState *thread = PyEval_SaveThread();
  const graphrun_status status = graphrun_graph_parse(xml, (size_t)size, graph, &error);
  PyEval_RestoreThread(thread);
  return succeeded(status, &error);
}

static PyObject *read_graph(const char *function, bool (*read)(PyObject *, graphrun_graph **),
                            PyObject *const *values, Py_ssize_t positional, PyObject *keywords) {
  if (!check_one_argument(function, positional) || !check_only_options(function, keywords))
    return nullptr;
  PyObject *options = options_read(values + 1, keywords);
  graphrun_graph *library;
  Graph *graph = options && read(values[0], &library) ? graph_wrap(library, options) : nullptr;
  Py_XDECREF(options);
  return (PyObject *)graph;
}

static PyObject *module_load(PyObject *, PyObject *const *values, Py_ssize_t positional,
                             PyObject *keywords) {
  return read_graph("load", load_file, values, positional, keywords);
}

static PyObject *module_parse(PyObject *, PyObject *const *values, Py_ssize_t positional,
                              PyObject *keywords) {
  return read_graph("parse", parse_text, values, positional, keywords);
}

static PyObject *module_evaluate(PyObject *, PyObject *const *values, Py_ssize_t positional,
                                 PyObject *keywords) {
  if (!check_one_argument("evaluate", positional)) return nullptr;
  return evaluate_text(values[0], values + 1, keywords);
}

static PyMethodDef functions[] = {
    {"load", AS_METHOD(module_load), METH_FASTCALL | METH_KEYWORDS,
     "load(path, /, **options)\n--\n\n"
     "Read a graph file.\n\n"
     "The options are threads, backend, overflow, window, nodata, compress, memory and compile."},
    {"parse", AS_METHOD(module_parse), METH_FASTCALL | METH_KEYWORDS,
     "parse(text, /, **options)\n--\n\n"
     "Read a graph from its XML. The options are those of load()."},
    {"evaluate", AS_METHOD(module_evaluate), METH_FASTCALL | METH_KEYWORDS,
     "evaluate(text, /, *, out=None, cuda_stream=None, **operands)\n--\n\n"
     "Run an expression, or statements such as 'd = a - b; ratio = d / (a + b)'.\n\n"
     "Returns the only output, or a dict of several. Python numbers behave as literals.\n"
     "Takes the options of load() too."},
    {"ops", inspect_ops, METH_NOARGS, "ops()\n--\n\nList the operations, each as a dict."},
    {}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "graphrun._core", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
  if (PyArray_ImportNumPyAPI() < 0 || !options_init() || !evaluate_init() || !dlpack_init())
    return nullptr;
  PyObject *module = PyModule_Create(&definition);
  if (module && !(error_add_to_module(module) && graph_add_to_module(module) &&
                  device_array_add_to_module(module) &&
                  PyModule_AddStringConstant(module, "__version__", graphrun_version()) == 0))
    Py_CLEAR(module);
  return module;
}
