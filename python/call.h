/* One call of run() or plan(): its arguments bound to tensors, and a plan that fits them. */
#pragma once

#include "python/graph.h"
#include "python/operand.h"

/* Borrowed, as the caller gave them. Each may be null or None. */
typedef struct Arguments {
  PyObject *inputs, *out, *params, *cuda_stream;
  PyObject *const *ordered_inputs; /* all of them, in place of `inputs` */
  bool unwraps;                    /* the only output is returned alone */
} Arguments;

enum { TENSORS_ON_STACK = 32 };

typedef struct Call {
  Graph *graph;
  Plan *plan;
  bool uses_files;
  const graphrun_tensor *resident; /* the last that is on a CUDA device, or null */
  Stream stream;
  bool waits; /* for the stream, since something may use an operand outside it */
  size_t input_count, output_count;
  graphrun_tensor *tensors; /* the inputs, then the outputs */
  Operand *operands;        /* likewise */
  graphrun_tensor tensors_on_stack[TENSORS_ON_STACK];
  Operand operands_on_stack[TENSORS_ON_STACK];
} Call;

/* An output that `out` does not name is laid out, but has no data and no owner yet. End the call
 * even after a failure. */
bool call_begin(Call *call, Graph *graph, const Arguments *arguments, bool assume_unbound);
void call_end(Call *call);

static inline graphrun_tensor *call_outputs(const Call *call) {
  return call->tensors + call->input_count;
}
