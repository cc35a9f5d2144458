#include "python/evaluate.h"

#include "python/error.h"
#include "python/objects.h"
#include "python/options.h"
#include "python/run.h"

enum { CACHED_GRAPHS = 256 };

static PyObject *graphs; /* (text, options, names of params ...) -> Graph, the oldest first */

enum { OUT, CUDA_STREAM, RESERVED_COUNT };

static const char *const reserved_names[RESERVED_COUNT] = {"out", "cuda_stream"};
static PyObject *reserved_keywords[RESERVED_COUNT];

bool evaluate_init(void) {
  return (graphs = PyDict_New()) && intern_all(reserved_names, reserved_keywords, RESERVED_COUNT);
}

/* Python's numbers become params, so that they behave as literals. */
static bool sort_operands(PyObject *const *values, PyObject *keywords, Arguments *arguments) {
  for (Py_ssize_t i = 0; i < keyword_count(keywords); i++) {
    PyObject *name = PyTuple_GET_ITEM(keywords, i);
    PyObject *group = is_python_number(values[i]) ? arguments->params : arguments->inputs;
    const int reserved = keyword_index(name, reserved_keywords, RESERVED_COUNT);
    if (reserved >= 0)
      *(reserved == OUT ? &arguments->out : &arguments->cuda_stream) = values[i];
    else if (!is_option(name) && PyDict_SetItem(group, name, values[i]) < 0)
      return false;
  }
  return true;
}

static bool add_params(graphrun_graph *graph, PyObject *params) {
  PyObject *name;
  for (Py_ssize_t at = 0; PyDict_Next(params, &at, &name, NULL);) {
    graphrun_error error;
    const graphrun_element param = {.name = as_c_string(name, "a name")};
    if (!param.name ||
        !succeeded(graphrun_graph_add(graph, GRAPHRUN_PARAM, &param, &error), &error))
      return false;
  }
  return true;
}

static Graph *build_graph(PyObject *text, PyObject *params, PyObject *options) {
  graphrun_graph *graph = NULL;
  graphrun_error error;
  const char *statements = as_c_string(text, "the expression");
  if (statements && succeeded(graphrun_graph_create("expression", &graph, &error), &error) &&
      add_params(graph, params) &&
      succeeded(graphrun_graph_add_statements(graph, statements, &error), &error))
    return graph_wrap(graph, options);
  graphrun_graph_free(graph);
  return NULL;
}

static bool remember(PyObject *key, Graph *graph) {
  PyObject *oldest;
  if (PyDict_GET_SIZE(graphs) >= CACHED_GRAPHS &&
      PyDict_Next(graphs, &(Py_ssize_t){0}, &oldest, NULL) && PyDict_DelItem(graphs, oldest) < 0)
    return false;
  return PyDict_SetItem(graphs, key, (PyObject *)graph) == 0;
}

static PyObject *cache_key(PyObject *text, PyObject *params, PyObject *options) {
  PyObject *key = PyTuple_New(2 + PyDict_GET_SIZE(params)), *name;
  if (!key) return NULL;
  PyTuple_SET_ITEM(key, 0, Py_NewRef(text));
  PyTuple_SET_ITEM(key, 1, Py_NewRef(options));
  for (Py_ssize_t at = 0, i = 2; PyDict_Next(params, &at, &name, NULL); i++)
    PyTuple_SET_ITEM(key, i, Py_NewRef(name));
  return key;
}

static Graph *find_graph(PyObject *text, PyObject *params, PyObject *options) {
  PyObject *key = cache_key(text, params, options);
  if (!key) return NULL;
  Graph *graph = (Graph *)Py_XNewRef(PyDict_GetItemWithError(graphs, key));
  if (!graph && !PyErr_Occurred()) {
    graph = build_graph(text, params, options);
    if (graph && !remember(key, graph)) Py_CLEAR(graph);
  }
  Py_DECREF(key);
  return graph;
}

/* Spare operands are allowed, but spare text or a spare dict is more likely a misspelt option. */
static bool drop_spare_operands(const Graph *graph, PyObject *keywords, PyObject *inputs) {
  for (Py_ssize_t i = 0; i < keyword_count(keywords); i++) {
    PyObject *name = PyTuple_GET_ITEM(keywords, i), *value = PyDict_GetItem(inputs, name);
    if (!value || PySequence_Contains(graph->inputs, name) == 1) continue;
    if (PyUnicode_Check(value) || PyDict_Check(value))
      return raise_unexpected_keyword("evaluate", name);
    if (PyDict_DelItem(inputs, name) < 0) return false;
  }
  return true;
}

static PyObject *run_sorted(PyObject *text, PyObject *options, PyObject *keywords,
                            const Arguments *arguments) {
  Graph *graph = find_graph(text, arguments->params, options);
  if (!graph) return NULL;
  const bool may_have_spares = PyDict_GET_SIZE(arguments->inputs) > PyTuple_GET_SIZE(graph->inputs);
  PyObject *results = !may_have_spares || drop_spare_operands(graph, keywords, arguments->inputs)
                          ? run_graph(graph, arguments)
                          : NULL;
  if (results && PyTuple_GET_SIZE(graph->outputs) == 1)
    Py_SETREF(results, PyObject_GetItem(results, PyTuple_GET_ITEM(graph->outputs, 0)));
  Py_DECREF(graph);
  return results;
}

PyObject *evaluate_text(PyObject *text, PyObject *options, PyObject *const *values,
                        PyObject *keywords) {
  Arguments arguments = {.inputs = PyDict_New(), .params = PyDict_New()};
  const bool ok =
      arguments.inputs && arguments.params && sort_operands(values, keywords, &arguments);
  PyObject *results = ok ? run_sorted(text, options, keywords, &arguments) : NULL;
  Py_XDECREF(arguments.params);
  Py_XDECREF(arguments.inputs);
  return results;
}
