/* Runs a binding, and puts its files in place. */
#include "api/binding.h"
#include "api/summary.h"

static bool check_sources(const Binding *binding, Error *error) {
  for (int i = 0; i < binding->plan->input_count; i++) {
    Source *source = binding->endpoints[i].source;
    if (source && !source->methods->check_unchanged(source, error))
      return binding_blame(binding, i, error);
  }
  return true;
}

static bool finish_files(const Binding *binding, Error *error) {
  if (!check_sources(binding, error)) return false;
  for (int i = binding->plan->input_count; i < binding->bound; i++) {
    const Endpoint *output = &binding->endpoints[i];
    if (output->sink && !binding_lent_sink(binding, i) &&
        !output->sink->methods->finish(output->sink, output->length, error))
      return binding_blame(binding, i, error);
  }
  return true;
}

bool binding_run(Binding *binding, graphrun_tensor *outputs, const graphrun_monitor *monitor,
                 Error *error) {
  const Plan *plan = binding->plan;
  Endpoint *results = binding->endpoints + plan->input_count;
  if (binding->variant->summarises) {
    if (!execute_with_summaries(binding, outputs, monitor, error)) return false;
  } else if (!execute(&binding->variant->schedule, binding->endpoints, results, monitor, error)) {
    return false;
  }
  for (int i = 0; outputs && i < plan->output_count; i++)
    if (plan->output_types[i].variable_length) outputs[i].length = results[i].length;
  return !binding->has_files || finish_files(binding, error);
}

Sink *binding_take_sink(Binding *binding, int output) {
  const int number = binding->plan->input_count + output;
  Sink *sink = binding->endpoints[number].sink;
  binding->endpoints[number].sink = nullptr;
  return sink;
}

static void revert_sinks(const Binding *binding) {
  for (int i = binding->bound - 1; i >= binding->plan->input_count; i--) {
    Sink *sink = binding->endpoints[i].sink;
    if (sink) sink->methods->revert(sink);
  }
}

bool binding_commit(Binding *binding, Error *error) {
  for (int i = binding->plan->input_count; binding->has_files && i < binding->bound; i++) {
    Sink *sink = binding->endpoints[i].sink;
    if (!sink || sink->methods->commit(sink, error)) continue;
    revert_sinks(binding);
    return binding_blame(binding, i, error);
  }
  return true;
}
