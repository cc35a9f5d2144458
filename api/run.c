/* Running a plan. */
#include "api/call.h"
#include "api/shortcut.h"
#include "api/split_run.h"

static bool bind_and_run(const Plan *plan, const graphrun_tensor *inputs, graphrun_tensor *outputs,
                         const graphrun_monitor *monitor, Error *error) {
  if (plan->resources.ranks) return run_split(plan, inputs, outputs, monitor, error);
  Binding binding;
  const bool done = binding_open(&binding, plan, inputs, outputs, false, error) &&
                    binding_run(&binding, outputs, monitor, error) &&
                    binding_commit(&binding, error);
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
