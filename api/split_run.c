#include "api/split_run.h"

#include <stdlib.h>

#include "api/binding.h"
#include "formats/draft_name.h"
#include "formats/joined_sink.h"
#include "formats/location.h"

typedef struct SplitRun {
  const Ranks *ranks;
  Binding binding;
  graphrun_tensor *outputs;
  Sink **sinks; /* by output; all null on the first rank, whose binding has its own */
} SplitRun;

static const Element *output_element(const SplitRun *run, int output) {
  return run->binding.plan->graph->elements[GRAPHRUN_OUTPUT][output];
}

static const char *output_path(const SplitRun *run, int output) {
  return tensor_path(run->outputs ? &run->outputs[output] : nullptr, output_element(run, output));
}

static bool check_output(const SplitRun *run, int output, Error *error) {
  const char *path = output_path(run, output);
  Location location;
  if (!path)
    return run->outputs[output].summary ||
           FAIL(error, GRAPHRUN_ERROR_USAGE, "ranks cannot share a buffer; give it a file");
  if (!locate_sink(&(SinkRequest){path}, &location, error)) return false;
  return location.format == &npy_format || location.format == &raw_format ||
         FAIL(error, GRAPHRUN_ERROR_USAGE,
              "%s: ranks can write only .npy and .raw files together; use one of those, or a batch",
              path);
}

static bool check_outputs(const SplitRun *run, Error *error) {
  const Plan *plan = run->binding.plan;
  for (int i = 0; i < plan->output_count; i++) {
    if (check_output(run, i, error)) continue;
    graph_blame(plan->graph, output_element(run, i), error);
    return false;
  }
  return true;
}

static bool has_tag(void *own, uint64_t tag) {
  return *(uint64_t *)own == tag;
}

/* A draft that ranks share has a name, so a killed run leaves it behind. */
static void clear_earlier_drafts(const Target *target) {
  char folder[PATH_MAX];
  if (target && target_sibling(target, ".", folder))
    drafts_clear(folder, has_tag, &(uint64_t){draft_tag(target)});
}

static bool share_draft(SplitRun *run, int output, Error *error) {
  const Plan *plan = run->binding.plan;
  const Ranks *ranks = run->ranks;
  SharedDraft draft = {""};
  bool shared = true;
  if (ranks->number == 0) {
    OutputFile *file = run->binding.endpoints[plan->input_count + output].sink->file;
    clear_earlier_drafts(output_file_target(file));
    shared = output_file_share(file, &draft, error);
  }
  if (!ranks_agree(ranks, shared, error)) return false;
  ranks->methods->broadcast(ranks, 0, &draft, sizeof draft);
  const SinkRequest request = plan_sink_request(plan, output, output_path(run, output), nullptr);
  if (ranks->number > 0) run->sinks[output] = joined_sink_create(&request, &draft, error);
  return ranks_agree(ranks, ranks->number == 0 || run->sinks[output], error);
}

static bool open_sinks(SplitRun *run, Error *error) {
  Binding *binding = &run->binding;
  const bool is_first = run->ranks->number == 0;
  if (!ranks_agree(run->ranks,
                   !is_first || binding_open_sinks(binding, run->outputs, nullptr, error), error))
    return false;
  for (int i = 0; i < binding->plan->output_count; i++)
    if (output_path(run, i) && !share_draft(run, i, error)) return false;
  return ranks_agree(
      run->ranks, is_first || binding_open_sinks(binding, run->outputs, run->sinks, error), error);
}

static bool run_own_share(SplitRun *run, const graphrun_monitor *monitor, Error *error) {
  bool done = binding_run(&run->binding, run->outputs, monitor, error);
  for (int i = 0; done && i < run->binding.plan->output_count; i++)
    done = !run->sinks[i] || run->sinks[i]->methods->finish(run->sinks[i], 0, error);
  return done;
}

/* Only the first rank computes an extract. */
static void share_lengths(const SplitRun *run) {
  const Plan *plan = run->binding.plan;
  for (int i = 0; run->outputs && i < plan->output_count; i++)
    if (plan->output_types[i].variable_length)
      run->ranks->methods->broadcast(run->ranks, 0, &run->outputs[i].length, sizeof(int64_t));
}

bool run_split(const Plan *plan, const graphrun_tensor *inputs, graphrun_tensor *outputs,
               const graphrun_monitor *monitor, Error *error) {
  const Ranks *ranks = plan->resources.ranks;
  SplitRun run = {ranks, .outputs = outputs};
  const bool ready = binding_open_sources(&run.binding, plan, inputs, outputs, nullptr, error) &&
                     check_outputs(&run, error) &&
                     (run.sinks = allocate((size_t)plan->output_count * sizeof(Sink *), error));
  const bool done = ranks_agree(ranks, ready, error) && open_sinks(&run, error) &&
                    ranks_agree(ranks, run_own_share(&run, monitor, error), error) &&
                    ranks_agree(ranks, binding_commit(&run.binding, error), error);
  if (done) share_lengths(&run);
  binding_close(&run.binding);
  for (int i = 0; run.sinks && i < plan->output_count; i++)
    if (run.sinks[i]) run.sinks[i]->methods->close(run.sinks[i]);
  free(run.sinks);
  return done;
}
