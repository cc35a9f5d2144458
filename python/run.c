#include "python/run.h"

#include "python/device_array.h"
#include "python/dtype.h"
#include "python/error.h"
#include "python/watch.h"

static_assert(sizeof(npy_intp) == sizeof(int64_t), "NumPy is given the library's shapes");

static bool allocate(graphrun_tensor *tensor, Operand *operand, void *stream) {
  if (tensor->on_cuda) return (operand->owner = device_array_new(tensor, stream)) != nullptr;
  PyArray_Descr *descr = dtype_to_numpy(tensor->dtype);
  if (!descr) return false;
  operand->owner =
      PyArray_NewFromDescr(&PyArray_Type, descr, tensor->rank, (const npy_intp *)tensor->shape,
                           (const npy_intp *)tensor->strides, nullptr, 0, nullptr);
  if (!operand->owner) return false;
  tensor->data = PyArray_DATA((PyArrayObject *)operand->owner);
  return true;
}

static bool allocate_new_outputs(Call *call) {
  for (size_t i = call->input_count; i < call->input_count + call->output_count; i++)
    if (!call->operands[i].given &&
        !allocate(&call->tensors[i], &call->operands[i], call->stream.handle))
      return false;
  return true;
}

/* Even a run that failed may have left work in the stream, which uses the operands. */
static graphrun_status wait_for_stream(const Call *call, graphrun_status status,
                                       graphrun_error *error) {
  const graphrun_status waited = graphrun_cuda_wait(call->resident->cuda_device,
                                                    call->stream.handle, status ? nullptr : error);
  return status ? status : waited;
}

static bool execute(Call *call) {
  Plan *plan = call->plan;
  graphrun_error error;
  Watch watch = {};
  const graphrun_monitor monitor = {watch_progress, &watch, .cuda_stream = call->stream.handle};
  /* A first run may wait for a compiler, and a file or a stream for anything. */
  if (!plan->is_small || !plan->has_run || call->uses_files || call->resident)
    watch_release_gil(&watch);
  graphrun_status status =
      graphrun_run(plan->library, call->tensors, call_outputs(call), &monitor, &error);
  if (call->resident && call->waits) status = wait_for_stream(call, status, &error);
  watch_take_gil(&watch);
  plan->has_run = true;
  return !watch.interrupted && succeeded(status, &error);
}

/* Gives back the memory past the end, which a view would keep. */
static PyObject *shrink(PyObject *array, npy_intp length) {
  PyObject *none =
      PyArray_Resize((PyArrayObject *)array, &(PyArray_Dims){&length, 1}, false, NPY_CORDER);
  Py_XDECREF(none);
  return none ? Py_NewRef(array) : nullptr;
}

static PyObject *result_of(const Call *call, size_t output) {
  const Operand *operand = &call->operands[call->input_count + output];
  const graphrun_tensor *tensor = &call_outputs(call)[output];
  if (tensor->file || !graphrun_plan_output(call->plan->library, output)->variable_length)
    return Py_NewRef(operand->given ? operand->given : operand->owner);
  if (operand->given) return PySequence_GetSlice(operand->given, 0, tensor->length);
  return (tensor->on_cuda ? device_array_trim : shrink)(operand->owner, tensor->length);
}

static PyObject *results_of(const Call *call) {
  PyObject *results = PyDict_New();
  for (size_t i = 0; results && i < call->output_count; i++) {
    PyObject *result = result_of(call, i);
    if (!result || PyDict_SetItem(results, PyTuple_GET_ITEM(call->graph->outputs, i), result) < 0)
      Py_CLEAR(results);
    Py_XDECREF(result);
  }
  return results;
}

PyObject *run_graph(Graph *graph, const Arguments *arguments) {
  Call call;
  const bool ok =
      call_begin(&call, graph, arguments, false) && allocate_new_outputs(&call) && execute(&call);
  const bool alone = arguments->unwraps && call.output_count == 1;
  PyObject *results = !ok ? nullptr : alone ? result_of(&call, 0) : results_of(&call);
  call_end(&call);
  return results;
}
