#include "python/call.h"

#include "python/dlpack.h"
#include "python/error.h"
#include "python/layout.h"
#include "python/objects.h"
#include "python/settings.h"

/* Sets no more than it must: a Call is many kilobytes. */
static bool reserve(Call *call, Graph *graph) {
  call->graph = graph;
  call->plan = nullptr;
  call->uses_files = false;
  call->resident = nullptr;
  call->input_count = call->output_count = 0;
  call->tensors = call->tensors_on_stack;
  call->operands = call->operands_on_stack;
  const size_t count = PyTuple_GET_SIZE(graph->inputs) + PyTuple_GET_SIZE(graph->outputs);
  if (count > TENSORS_ON_STACK) {
    call->tensors = PyMem_New(graphrun_tensor, count);
    call->operands = PyMem_New(Operand, count);
    if (!call->tensors || !call->operands) return PyErr_NoMemory();
  }
  for (size_t i = 0; i < count; i++) {
    call->tensors[i] = (graphrun_tensor){};
    call->operands[i].given = call->operands[i].owner = nullptr;
  }
  call->input_count = PyTuple_GET_SIZE(graph->inputs);
  call->output_count = PyTuple_GET_SIZE(graph->outputs);
  return true;
}

void call_end(Call *call) {
  for (size_t i = 0; i < call->input_count + call->output_count; i++) {
    Py_XDECREF(call->operands[i].owner);
    Py_XDECREF(call->operands[i].given);
  }
  plan_release(call->plan);
  if (call->tensors == call->tensors_on_stack) return;
  PyMem_Free(call->tensors);
  PyMem_Free(call->operands);
}

/* The library words the error, and offers the nearest name. */
static bool check_names(const Graph *graph, graphrun_kind kind, PyObject *dict) {
  PyObject *key;
  for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, nullptr);) {
    graphrun_error error;
    size_t index;
    const char *name = as_c_string(key, "a name");
    if (!name ||
        !succeeded(graphrun_graph_find(graph->library, kind, name, &index, &error), &error))
      return false;
  }
  return true;
}

/* Notes the object that `mapping` gives for each input, or for each output. */
static bool collect(const Graph *graph, graphrun_kind kind, PyObject *mapping, Operand *operands) {
  if (is_absent(mapping)) return true;
  PyObject *dict = as_dict(mapping, kind == GRAPHRUN_INPUT ? "inputs" : "out");
  if (!dict) return false;
  PyObject *names = kind == GRAPHRUN_INPUT ? graph->inputs : graph->outputs;
  Py_ssize_t found = 0;
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(names); i++) {
    operands[i].given = Py_XNewRef(PyDict_GetItemWithError(dict, PyTuple_GET_ITEM(names, i)));
    found += operands[i].given != nullptr;
  }
  const bool ok =
      found == PyDict_GET_SIZE(dict) || (!PyErr_Occurred() && check_names(graph, kind, dict));
  Py_DECREF(dict);
  return ok;
}

/* The only output of a graph needs no name. */
static bool collect_outputs(Call *call, PyObject *out) {
  Operand *outputs = call->operands + call->input_count;
  if (is_absent(out) || PyDict_Check(out) || call->output_count != 1 ||
      (!PyArray_Check(out) && !dlpack_is_offered(out) && has_attribute(out, "keys")))
    return collect(call->graph, GRAPHRUN_OUTPUT, out, outputs);
  outputs->given = Py_NewRef(out);
  return true;
}

static bool read_stream(Call *call, PyObject *handle) {
  call->stream = (Stream){nullptr, !is_absent(handle)};
  if (is_absent(handle)) return true;
  if (!PyLong_Check(handle))
    return raise_wrong_type("cuda_stream", "a stream's handle, as an int", handle);
  call->stream.handle = (void *)PyLong_AsSize_t(handle);
  return !PyErr_Occurred();
}

static bool bind_given(Call *call) {
  for (size_t i = 0; i < call->input_count + call->output_count; i++) {
    const bool is_output = i >= call->input_count;
    const Role role = {call->graph->library, is_output ? GRAPHRUN_OUTPUT : GRAPHRUN_INPUT,
                       (uint32_t)(is_output ? i - call->input_count : i)};
    if (call->operands[i].given &&
        !operand_bind(&call->operands[i], role, &call->stream, &call->tensors[i]))
      return false;
    if (call->tensors[i].on_cuda) call->resident = &call->tensors[i];
    call->uses_files |= call->tensors[i].file || !(is_output || call->operands[i].given);
  }
  return true;
}

static bool inputs_are_buffers(const Call *call) {
  for (size_t i = 0; i < call->input_count; i++)
    if (!call->tensors[i].dtype) return false;
  return true;
}

static bool find_plan(Call *call, PyObject *params, bool assume_unbound) {
  Graph *graph = call->graph;
  const PlanRequest request = {.graph = graph->library,
                               .inputs = call->tensors,
                               .input_count = call->input_count,
                               .options = graph->options,
                               .params = settings_read(params, "params"),
                               .assume_unbound = assume_unbound && !inputs_are_buffers(call)};
  if (!request.params) return false;
  call->plan =
      inputs_are_buffers(call) ? plan_cached(&graph->plans, &request) : plan_create(&request);
  Py_DECREF(request.params);
  return call->plan != nullptr;
}

static bool check_extracts(const Call *call) {
  for (uint32_t i = 0; i < call->output_count; i++) {
    PyObject *given = call->operands[call->input_count + i].given;
    if (given && !PyMapping_Check(given) && !call_outputs(call)[i].file &&
        graphrun_plan_output(call->plan->library, i)->variable_length)
      return refuse_operand((Role){call->graph->library, GRAPHRUN_OUTPUT, i},
                            "is an extract, and %s cannot be sliced to its length: leave it out of "
                            "`out`",
                            Py_TYPE(given)->tp_name);
  }
  return true;
}

static void lay_out_new_outputs(Call *call) {
  for (size_t i = 0; i < call->output_count; i++) {
    Operand *operand = &call->operands[call->input_count + i];
    if (operand->given) continue;
    graphrun_tensor *output = &call_outputs(call)[i];
    lay_out(graphrun_plan_output(call->plan->library, i), call->tensors, call->input_count, output,
            operand->strides);
    if (!call->resident) continue;
    output->on_cuda = true;
    call->waits |= call->stream.handle != nullptr; /* a new array knows only the default stream */
    output->cuda_device = call->resident->cuda_device;
  }
}

bool call_begin(Call *call, Graph *graph, const Arguments *arguments, bool assume_unbound) {
  if (!reserve(call, graph)) return false;
  for (size_t i = 0; arguments->ordered_inputs && i < call->input_count; i++)
    call->operands[i].given = Py_NewRef(arguments->ordered_inputs[i]);
  if (!collect(graph, GRAPHRUN_INPUT, arguments->inputs, call->operands) ||
      !collect_outputs(call, arguments->out) || !read_stream(call, arguments->cuda_stream) ||
      !bind_given(call) || !find_plan(call, arguments->params, assume_unbound) ||
      !check_extracts(call))
    return false;
  call->waits = call->stream.has_strangers && is_absent(arguments->cuda_stream);
  lay_out_new_outputs(call);
  return true;
}
