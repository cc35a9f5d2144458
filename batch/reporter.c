#include "batch/reporter.h"

#include <inttypes.h>
#include <omp.h>

static const double seconds_between_reports = 0.05;

bool reporter_open(Reporter *reporter, const Jobs *jobs, Error *error) {
  reporter->next_progress = omp_get_wtime() + seconds_between_reports;
  if (!job_open(&reporter->job, jobs, error)) return false;
  reporter->tally.jobs = jobs->rows.count;
  for (int i = 0; i < jobs->rows.count; i++)
    reporter->up_to_date += !!(jobs->flags[i] & JOB_UP_TO_DATE);
  return true;
}

void reporter_close(Reporter *reporter) {
  job_close(&reporter->job);
}

/* Of the job that is loaded. */
static void report(Reporter *reporter, graphrun_job_state state, const Error *failure) {
  const Job *job = &reporter->job;
  graphrun_tally *tally = &reporter->tally;
  tally->done += state == GRAPHRUN_JOB_DONE;
  tally->skipped += state == GRAPHRUN_JOB_SKIPPED;
  if (failure && tally->failed++ == 0) {
    reporter->first_failure = *failure;
    error_prefix(&reporter->first_failure, "job %s", job->id);
  }
  if (!reporter->monitor.report) return;
  float_mode_leave(reporter->callers_mode);
  reporter->monitor.report(reporter->monitor.context,
                           &(graphrun_job){job->id, state, failure, job->inputs, job->outputs,
                                           job->params, job->param_count});
  float_mode_enter();
}

void reporter_tell(Reporter *reporter, int number, const Fate *fate) {
  if (fate->state == GRAPHRUN_JOB_PENDING) return;
  Job *job = &reporter->job;
  job_load(job, number);
  if (fate->state == GRAPHRUN_JOB_FAILED) {
    Error failure;
    error_format(&failure, fate->status, "%s", fate->message ? fate->message : "out of memory");
    report(reporter, fate->state, &failure);
    return;
  }
  for (int i = 0; fate->summaries && i < job->jobs->output_count; i++)
    if (!job->outputs[i].file) job->outputs[i].summary = &fate->summaries[i];
  report(reporter, fate->state, nullptr);
}

void reporter_take(Reporter *reporter, Unit *units) {
  for (const Unit *unit = units; unit; unit = unit->next)
    for (int i = 0; i < unit->count; i++) reporter_tell(reporter, unit->first + i, &unit->fates[i]);
  units_free(units);
}

void reporter_list_all(Reporter *reporter) {
  Job *job = &reporter->job;
  for (int number = 0; number < job->jobs->rows.count; number++) {
    Error failure;
    job_load(job, number);
    if (job->jobs->flags[number] & JOB_UP_TO_DATE)
      report(reporter, GRAPHRUN_JOB_SKIPPED, nullptr);
    else if (job_check_inputs_exist(job, &failure))
      report(reporter, GRAPHRUN_JOB_PENDING, nullptr);
    else
      report(reporter, GRAPHRUN_JOB_FAILED, &failure);
  }
}

bool reporter_progress(Reporter *reporter, double unreported) {
  const graphrun_tally *tally = &reporter->tally;
  const double now = omp_get_wtime();
  if (!reporter->monitor.progress || now < reporter->next_progress) return true;
  reporter->next_progress = now + seconds_between_reports;
  /* Jobs that are skipped take no time, so they would spoil an estimate of what is left. */
  const double to_do = (double)(tally->jobs - reporter->up_to_date);
  const double done = (double)(tally->done + tally->failed) + unreported;
  float_mode_leave(reporter->callers_mode);
  const bool go_on =
      reporter->monitor.progress(reporter->monitor.context, tally, done < to_do ? done / to_do : 1);
  float_mode_enter();
  return go_on;
}

bool reporter_conclude(const Reporter *reporter, Error *error) {
  const graphrun_tally *tally = &reporter->tally;
  if (!tally->failed) return true;
  *error = reporter->first_failure;
  error_prefix(error, "%" PRId64 " of %" PRId64 " jobs failed; the first", tally->failed,
               tally->jobs);
  return false;
}
