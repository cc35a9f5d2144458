#include "batch/runner.h"

#include <string.h>

#include "batch/parts.h"
#include "batch/places.h"
#include "batch/record.h"
#include "formats/file_log.h"
#include "formats/location.h"

bool runner_open(Runner *runner, const Jobs *jobs, Plans *plans, Error *error) {
  runner->plans = plans;
  return job_open(&runner->job, jobs, error);
}

void runner_close(Runner *runner) {
  plans_give_back(runner->plans, runner->plan);
  catalogs_close(&runner->catalogs);
  buffer_free(&runner->read);
  job_close(&runner->job);
}

/* ---- Inputs ---------------------------------------------------------------------------------- */

static void hear_file(void *context, const char *path, const struct stat *info) {
  Buffer *read = &((Runner *)context)->read;
  const size_t start = read->size;
  record_add_input(read, path, info);
  const size_t size = read->size - start; /* a format may open one file several times over */
  if (size && size <= start && memcmp(read->data + start - size, read->data + start, size) == 0)
    read->size = start;
}

static void miss_file(void *context, const char *path) {
  record_add_absence(&((Runner *)context)->read, path);
}

/* An output without a file is summarised, unless the plan leaves it out. */
static bool open_sources(Runner *runner) {
  static graphrun_summary placeholder;
  Job *job = &runner->job;
  for (int i = 0; i < job->jobs->output_count; i++)
    if (!job->outputs[i].file && !runner->plans->unwanted) job->outputs[i].summary = &placeholder;
  const FileListener listener = {hear_file, runner, miss_file};
  runner->read.size = 0;
  file_log_listen(&listener);
  const bool opened = binding_open_sources(&runner->binding, runner->plan, job->inputs,
                                           job->outputs, &runner->catalogs, &runner->error);
  file_log_listen(nullptr);
  if (!opened) binding_close(&runner->binding);
  return opened;
}

/* Most jobs are like the one before, so its plan is tried first. */
bool runner_bind(Runner *runner, int job) {
  job_load(&runner->job, job);
  if (runner->job.flawed_slot >= 0) return job_explain_flaw(&runner->job, &runner->error);
  if (runner->catalogs.count > runner->most_catalogs) catalogs_close(&runner->catalogs);
  const uint64_t key = plans_settings_key(&runner->job, runner->alone);
  if (runner->plan && runner->plan_key == key && open_sources(runner)) return true;
  plans_give_back(runner->plans, runner->plan);
  runner->plan =
      plans_take(runner->plans, &runner->job, runner->alone, &runner->catalogs, &runner->error);
  runner->plan_key = key;
  return runner->plan && open_sources(runner);
}

void runner_release(Runner *runner) {
  binding_close(&runner->binding);
  /* A container that changed under one job is read afresh for the next. */
  if (runner->stale) catalogs_close(&runner->catalogs);
  runner->stale = false;
}

/* ---- Outputs --------------------------------------------------------------------------------- */

void runner_make_folders(Runner *runner) {
  const Job *job = &runner->job;
  for (int i = 0; i < job->jobs->output_count; i++) {
    const char *file = job_output_file(job, i);
    Location location;
    if (!file || file == job->jobs->slots[job->jobs->input_count + i].file ||
        !locate_sink(&(SinkRequest){file}, &location, &runner->error))
      continue;
    const size_t length = (size_t)(basename(location.path) - location.path);
    const uint64_t folder = hash_bytes(location.path, length, 0);
    if (folder != runner->made_folder) make_folders_for(location.path);
    runner->made_folder = folder;
  }
}

static bool give_summaries_a_place(Job *job, Fate *fate, Error *error) {
  const size_t count = (size_t)job->jobs->output_count;
  for (size_t i = 0; i < count; i++) {
    if (!job->outputs[i].summary) continue;
    if (!fate->summaries && !(fate->summaries = allocate(count * sizeof(graphrun_summary), error)))
      return false;
    job->outputs[i].summary = &fate->summaries[i];
  }
  return true;
}

static bool compute(Runner *runner) {
  Binding *binding = &runner->binding;
  for (int i = binding->plan->input_count; i < binding->bound; i++)
    if (binding->endpoints[i].sink) output_file_defer_sync(binding->endpoints[i].sink->file);
  plans_count_run(runner->plans, &binding->variant->schedule);
  const bool done = binding_run(binding, runner->job.outputs, &runner->monitor, &runner->error);
  runner->stale = !done && runner->error.status == GRAPHRUN_ERROR_FILE;
  return done;
}

bool runner_run(Runner *runner, Fate *fate, Sink **sinks) {
  Job *job = &runner->job;
  Error *error = &runner->error;
  runner_make_folders(runner);
  if (!buffer_check(&runner->read, error) || !give_summaries_a_place(job, fate, error) ||
      !binding_open_sinks(&runner->binding, job->outputs, sinks, error) || !compute(runner)) {
    if (error->status != GRAPHRUN_CANCELLED) fate_fail(fate, error);
    return false;
  }
  for (int i = 0; i < job->jobs->output_count; i++)
    if (!sinks[i]) sinks[i] = binding_take_sink(&runner->binding, i);
  fate->state = GRAPHRUN_JOB_DONE;
  return true;
}
