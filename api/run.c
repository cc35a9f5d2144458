/* Running a plan. */
#include "api/call.h"
#include "api/shortcut.h"
#include "api/summary.h"

static bool run_bound(Binding *binding, graphrun_tensor *outputs, const graphrun_monitor *monitor,
                      Error *error) {
  const Plan *plan = binding->plan;
  Endpoint *results = binding->endpoints + plan->input_count;
  if (binding->variant->resident && monitor)
    for (int i = 0; i < binding->bound; i++) binding->endpoints[i].stream = monitor->cuda_stream;
  if (binding->variant->summarises) {
    if (!execute_with_summaries(binding, outputs, monitor, error)) return false;
  } else if (!execute(&binding->variant->schedule, binding->endpoints, results, monitor, error)) {
    return false;
  }
  for (int i = 0; outputs && i < plan->output_count; i++)
    if (plan->output_types[i].variable_length) outputs[i].length = results[i].length;
  return binding_commit(binding, error);
}

static bool bind_and_run(const Plan *plan, const graphrun_tensor *inputs, graphrun_tensor *outputs,
                         const graphrun_monitor *monitor, Error *error) {
  Binding binding;
  const bool done = binding_open(&binding, plan, inputs, outputs, false, error) &&
                    run_bound(&binding, outputs, monitor, error);
  if (done) shortcut_remember(&binding);
  binding_close(&binding);
  return done;
}

graphrun_status graphrun_run(const graphrun_plan *plan, const graphrun_tensor *inputs,
                             graphrun_tensor *outputs, const graphrun_monitor *monitor,
                             graphrun_error *error) {
  ApiCall call;
  Endpoint endpoints[SHORTCUT_TENSORS];
  error = api_enter(&call, error);
  Variant *usual = shortcut_bind(plan, inputs, outputs, endpoints);
  return api_leave(&call, usual ? execute(&usual->schedule, endpoints,
                                          endpoints + plan->input_count, monitor, error)
                                : bind_and_run(plan, inputs, outputs, monitor, error));
}
