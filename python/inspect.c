#include "python/inspect.h"

#include "python/error.h"
#include "python/objects.h"

static PyObject *name_at(const void *names, size_t i) {
  return PyUnicode_FromString(((const char *const *)names)[i]);
}

static PyObject *extent_at(const void *extents, size_t i) {
  return PyLong_FromLongLong(((const int64_t *)extents)[i]);
}

/* Steals `value`, which may be null. */
static bool put(PyObject *dict, const char *key, PyObject *value) {
  const bool ok = value && PyDict_SetItemString(dict, key, value) == 0;
  Py_XDECREF(value);
  return ok;
}

static bool describe_stage(const graphrun_stage *stage, PyObject *dict) {
  return put(dict, "backend", PyUnicode_FromString(stage->backend)) &&
         put(dict, "reason", PyUnicode_FromString(stage->reason)) &&
         put(dict, "nodes", tuple_of(stage->nodes, stage->node_count, name_at)) &&
         put(dict, "reads", tuple_of(stage->reads, stage->read_count, name_at)) &&
         put(dict, "writes", tuple_of(stage->writes, stage->write_count, name_at)) &&
         put(dict, "shape", tuple_of(stage->shape, stage->rank, extent_at)) &&
         put(dict, "window", tuple_of(stage->window, stage->rank, extent_at)) &&
         put(dict, "windows", PyLong_FromLongLong(stage->windows)) &&
         put(dict, "instructions", PyLong_FromSize_t(stage->instructions)) &&
         put(dict, "threads", PyLong_FromLong(stage->threads));
}

/* The new dict at the end of a list, borrowed. */
static PyObject *append_dict(PyObject *list) {
  PyObject *dict = PyDict_New();
  const bool ok = dict && PyList_Append(list, dict) == 0;
  Py_XDECREF(dict);
  return ok ? dict : nullptr;
}

/* A visitor cannot fail, so it leaves its exception for the caller to find. */
static void append_stage(void *stages, const graphrun_stage *stage) {
  PyObject *dict = PyErr_Occurred() ? nullptr : append_dict(stages);
  if (dict) describe_stage(stage, dict);
}

static bool list_stages(const Call *call, PyObject *stages) {
  graphrun_error error;
  const graphrun_status status = graphrun_plan_stages(
      call->plan->library, call->tensors, call_outputs(call), append_stage, stages, &error);
  return !PyErr_Occurred() && succeeded(status, &error);
}

PyObject *inspect_stages(Graph *graph, const Arguments *arguments) {
  Call call;
  PyObject *stages = call_begin(&call, graph, arguments, true) ? PyList_New(0) : nullptr;
  if (stages && !list_stages(&call, stages)) Py_CLEAR(stages);
  call_end(&call);
  return stages;
}

static PyObject *words_of(const char *spaced) {
  PyObject *text = PyUnicode_FromString(spaced);
  PyObject *list = text ? PyUnicode_Split(text, nullptr, -1) : nullptr;
  PyObject *words = list ? PyList_AsTuple(list) : nullptr;
  Py_XDECREF(list);
  Py_XDECREF(text);
  return words;
}

static bool append_op(PyObject *ops, const graphrun_op *op) {
  PyObject *dict = append_dict(ops);
  return dict && put(dict, "name", PyUnicode_FromString(op->name)) &&
         put(dict, "group", PyUnicode_FromString(op->group)) &&
         put(dict, "parameters", PyUnicode_FromString(op->parameters)) &&
         put(dict, "aliases", words_of(op->aliases)) && put(dict, "types", words_of(op->types));
}

PyObject *inspect_ops(PyObject *, PyObject *) {
  PyObject *ops = PyList_New(0);
  graphrun_op op;
  for (size_t i = 0; ops && graphrun_op_at(i, &op); i++)
    if (!append_op(ops, &op)) Py_CLEAR(ops);
  return ops;
}
