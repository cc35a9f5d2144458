#include "python/graph.h"

#include <structmember.h>

#include "python/inspect.h"
#include "python/objects.h"
#include "python/run.h"

enum { MOST_POSITIONAL = 3, ARGUMENT_COUNT = 4 };

static const char *const argument_names[ARGUMENT_COUNT] = {"inputs", "out", "params",
                                                           "cuda_stream"};
static PyObject *argument_keywords[ARGUMENT_COUNT];

/* PyArg_ParseTupleAndKeywords would take longer than a small run. */
static bool read_arguments(const char *method, PyObject *const *values, Py_ssize_t positional,
                           PyObject *keywords, Arguments *arguments) {
  PyObject **const given[ARGUMENT_COUNT] = {&arguments->inputs, &arguments->out, &arguments->params,
                                            &arguments->cuda_stream};
  if (positional > MOST_POSITIONAL) {
    PyErr_Format(PyExc_TypeError, "%s() takes at most %d arguments", method, MOST_POSITIONAL);
    return false;
  }
  for (int i = 0; i < ARGUMENT_COUNT; i++) *given[i] = i < positional ? values[i] : nullptr;
  for (Py_ssize_t i = 0; i < keyword_count(keywords); i++) {
    PyObject *keyword = PyTuple_GET_ITEM(keywords, i);
    const int at = keyword_index(keyword, argument_keywords, ARGUMENT_COUNT);
    if (at < 0) return raise_unexpected_keyword(method, keyword);
    if (*given[at]) {
      PyErr_Format(PyExc_TypeError, "%s() got multiple values for argument %R", method, keyword);
      return false;
    }
    *given[at] = values[positional + i];
  }
  return true;
}

static PyObject *graph_run(Graph *self, PyObject *const *values, Py_ssize_t positional,
                           PyObject *keywords) {
  Arguments arguments = {};
  if (!read_arguments("run", values, positional, keywords, &arguments)) return nullptr;
  return run_graph(self, &arguments);
}

static PyObject *graph_plan(Graph *self, PyObject *const *values, Py_ssize_t positional,
                            PyObject *keywords) {
  Arguments arguments = {};
  if (!read_arguments("plan", values, positional, keywords, &arguments)) return nullptr;
  return inspect_stages(self, &arguments);
}

static PyObject *graph_name(PyObject *self, void *) {
  return Py_BuildValue("z", graphrun_graph_name(((Graph *)self)->library));
}

static PyObject *graph_repr(PyObject *object) {
  const Graph *self = (const Graph *)object;
  return PyUnicode_FromFormat("<graphrun.Graph inputs=%R outputs=%R params=%R>", self->inputs,
                              self->outputs, self->params);
}

static void graph_dealloc(PyObject *object) {
  Graph *self = (Graph *)object;
  plan_cache_clear(&self->plans);
  graphrun_graph_free(self->library);
  Py_XDECREF(self->options);
  Py_XDECREF(self->inputs);
  Py_XDECREF(self->outputs);
  Py_XDECREF(self->params);
  Py_TYPE(self)->tp_free(self);
}

static PyMethodDef graph_methods[] = {
    {"run", AS_METHOD(graph_run), METH_FASTCALL | METH_KEYWORDS,
     "run($self, /, inputs=None, out=None, params=None, *, cuda_stream=None)\n--\n\n"
     "Run the graph, and return a dict of its outputs by name.\n\n"
     "`inputs` maps names to arrays, DLPack tensors, scalars or paths; one that is left out is\n"
     "read from the graph's file. `out` maps names to arrays, DLPack tensors or paths to write;\n"
     "an output that is left out gets a new array. `params` maps names to numbers.\n"
     "Given the handle `cuda_stream`, a run on a device may return before its work is done."},
    {"plan", AS_METHOD(graph_plan), METH_FASTCALL | METH_KEYWORDS,
     "plan($self, /, inputs=None, out=None, params=None, *, cuda_stream=None)\n--\n\n"
     "List the stages that run() would have with these arguments, each as a dict."},
    {}};

static PyMemberDef graph_members[] = {
    {"inputs", T_OBJECT_EX, offsetof(Graph, inputs), READONLY, "The inputs' names, in order."},
    {"outputs", T_OBJECT_EX, offsetof(Graph, outputs), READONLY, "The outputs' names, in order."},
    {"params", T_OBJECT_EX, offsetof(Graph, params), READONLY, "The params' names, in order."},
    {}};

static PyGetSetDef graph_properties[] = {{"name", graph_name, nullptr, "The graph's name."}, {}};

static PyTypeObject graph_type = {
    .tp_name = "graphrun.Graph",
    .tp_doc = "A graph from load() or parse(). Many threads may run it at once.",
    .tp_basicsize = sizeof(Graph),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_dealloc = graph_dealloc,
    .tp_repr = graph_repr,
    .tp_methods = graph_methods,
    .tp_members = graph_members,
    .tp_getset = graph_properties,
    .ob_base = PyVarObject_HEAD_INIT(nullptr, 0)};

bool graph_add_to_module(PyObject *module) {
  return intern_all(argument_names, argument_keywords, ARGUMENT_COUNT) &&
         PyModule_AddType(module, &graph_type) == 0;
}

typedef struct Elements {
  const graphrun_graph *graph;
  graphrun_kind kind;
} Elements;

static PyObject *element_name(const void *items, size_t i) {
  const Elements *elements = items;
  return PyUnicode_InternFromString(
      graphrun_graph_element(elements->graph, elements->kind, i)->name);
}

static PyObject *names_of(const graphrun_graph *graph, graphrun_kind kind) {
  return tuple_of(&(Elements){graph, kind}, graphrun_graph_count(graph, kind), element_name);
}

Graph *graph_wrap(graphrun_graph *library, PyObject *options) {
  Graph *self = (Graph *)PyType_GenericAlloc(&graph_type, 0);
  if (!self) {
    graphrun_graph_free(library);
    return nullptr;
  }
  self->library = library;
  self->options = Py_NewRef(options);
  if (!(self->inputs = names_of(library, GRAPHRUN_INPUT)) ||
      !(self->outputs = names_of(library, GRAPHRUN_OUTPUT)) ||
      !(self->params = names_of(library, GRAPHRUN_PARAM)))
    Py_CLEAR(self);
  return self;
}
