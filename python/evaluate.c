#include "python/evaluate.h"

#include "python/error.h"
#include "python/objects.h"
#include "python/options.h"
#include "python/repeat.h"
#include "python/run.h"

enum { CACHED_GRAPHS = 256 };

static PyObject *graphs; /* (text, options, names of params ...) -> Graph, the oldest first */

bool evaluate_init(void) {
  return (graphs = PyDict_New()) != nullptr;
}

static void read_reserved(Keywords keywords, Arguments *arguments) {
  for (Py_ssize_t i = 0; i < keyword_count(keywords.names); i++) {
    const int reserved = reserved_index(PyTuple_GET_ITEM(keywords.names, i));
    if (reserved >= 0)
      *(reserved == RESERVED_OUT ? &arguments->out : &arguments->cuda_stream) = keywords.values[i];
  }
}

/* Python's numbers become params, so that they behave as literals. */
static bool sort_operands(Keywords keywords, const Arguments *arguments) {
  for (Py_ssize_t i = 0; i < keyword_count(keywords.names); i++) {
    PyObject *name = PyTuple_GET_ITEM(keywords.names, i), *value = keywords.values[i];
    PyObject *group = is_python_number(value) ? arguments->params : arguments->inputs;
    if (reserved_index(name) < 0 && !is_option(name) && PyDict_SetItem(group, name, value) < 0)
      return false;
  }
  return true;
}

static bool add_params(graphrun_graph *graph, PyObject *params) {
  PyObject *name;
  for (Py_ssize_t at = 0; PyDict_Next(params, &at, &name, nullptr);) {
    graphrun_error error;
    const graphrun_element param = {.name = as_c_string(name, "a name")};
    if (!param.name ||
        !succeeded(graphrun_graph_add(graph, GRAPHRUN_PARAM, &param, &error), &error))
      return false;
  }
  return true;
}

static Graph *build_graph(PyObject *text, PyObject *params, PyObject *options) {
  graphrun_graph *graph = nullptr;
  graphrun_error error;
  const char *statements = as_c_string(text, "the expression");
  if (statements && succeeded(graphrun_graph_create("expression", &graph, &error), &error) &&
      add_params(graph, params) &&
      succeeded(graphrun_graph_add_statements(graph, statements, &error), &error))
    return graph_wrap(graph, options);
  graphrun_graph_free(graph);
  return nullptr;
}

static bool remember(PyObject *key, Graph *graph) {
  PyObject *oldest;
  if (PyDict_GET_SIZE(graphs) >= CACHED_GRAPHS &&
      PyDict_Next(graphs, &(Py_ssize_t){}, &oldest, nullptr) && PyDict_DelItem(graphs, oldest) < 0)
    return false;
  return PyDict_SetItem(graphs, key, (PyObject *)graph) == 0;
}

static PyObject *cache_key(PyObject *text, PyObject *params, PyObject *options) {
  PyObject *key = PyTuple_New(2 + PyDict_GET_SIZE(params)), *name;
  if (!key) return nullptr;
  PyTuple_SET_ITEM(key, 0, Py_NewRef(text));
  PyTuple_SET_ITEM(key, 1, Py_NewRef(options));
  for (Py_ssize_t at = 0, i = 2; PyDict_Next(params, &at, &name, nullptr); i++)
    PyTuple_SET_ITEM(key, i, Py_NewRef(name));
  return key;
}

static Graph *find_graph(PyObject *text, PyObject *params, PyObject *options) {
  PyObject *key = cache_key(text, params, options);
  if (!key) return nullptr;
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

/* Fills the arguments' two dicts. */
static Graph *sort_and_find_graph(PyObject *text, Keywords keywords, const Arguments *arguments) {
  PyObject *options = options_read(keywords.values, keywords.names);
  Graph *graph = options && sort_operands(keywords, arguments)
                     ? find_graph(text, arguments->params, options)
                     : nullptr;
  Py_XDECREF(options);
  if (graph && PyDict_GET_SIZE(arguments->inputs) > PyTuple_GET_SIZE(graph->inputs) &&
      !drop_spare_operands(graph, keywords.names, arguments->inputs))
    Py_CLEAR(graph);
  if (graph) repeat_remember(text, keywords, graph);
  return graph;
}

PyObject *evaluate_text(PyObject *text, PyObject *const *values, PyObject *names) {
  const Keywords keywords = {names, values};
  PyObject *inputs[MOST_REPEATED_KEYWORDS];
  Arguments arguments = {.unwraps = true};
  read_reserved(keywords, &arguments);
  Graph *graph = repeat_find(text, keywords, inputs);
  if (graph)
    arguments.ordered_inputs = inputs;
  else if ((arguments.inputs = PyDict_New()) && (arguments.params = PyDict_New()))
    graph = sort_and_find_graph(text, keywords, &arguments);
  PyObject *results = graph ? run_graph(graph, &arguments) : nullptr;
  Py_XDECREF(graph);
  Py_XDECREF(arguments.params);
  Py_XDECREF(arguments.inputs);
  return results;
}
