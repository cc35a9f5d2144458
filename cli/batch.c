/* graphrun batch GRAPH */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/job.h"
#include "cli/job_lines.h"
#include "cli/progress.h"
#include "cli/ranks.h"

typedef struct Watch {
  const Arguments *arguments;
  const graphrun_graph *graph;
  Report *report;  /* delivered as jobs end, since a batch may run for days */
  Report failures; /* for the end */
  Progress progress;
  bool all_blame_graph;
  Error output_failure;
} Watch;

/* ---- Watching -------------------------------------------------------------------------------- */

static void deliver(Watch *watch) {
  if (ftell(watch->report->text) == 0) return;
  progress_finish(&watch->progress);
  report_deliver(watch->report, &watch->output_failure);
}

static void on_job(void *context, const graphrun_job *job) {
  enum { ENOUGH_TEXT = 16 << 10 };
  Watch *watch = context;
  const Arguments *arguments = watch->arguments;
  if (job->error)
    fprintf(watch->failures.text, "graphrun: job %s: %s\n", job->id, job->error->message);
  watch->all_blame_graph &= job->error && job->error->status == GRAPHRUN_ERROR_GRAPH;
  if (arguments->json)
    print_job_json(watch->report->text, watch->graph, job);
  else if (arguments->dry_run)
    print_job_listing(watch->report->text, watch->graph, job);
  else if (!arguments->quiet)
    print_job_summaries(watch->report->text, watch->graph, job);
  if (ftell(watch->report->text) > ENOUGH_TEXT) deliver(watch);
}

static bool on_progress(void *context, const graphrun_tally *tally, double done) {
  Watch *watch = context;
  deliver(watch);
  char *note = watch->progress.note;
  const size_t size = sizeof watch->progress.note;
  const int length = snprintf(note, size, "  %" PRId64 " of %" PRId64 " jobs",
                              tally->done + tally->skipped + tally->failed, tally->jobs);
  if (tally->failed)
    snprintf(note + length, size - (size_t)length, ", %" PRId64 " failed", tally->failed);
  return progress_update(&watch->progress, done);
}

/* ---- The whole ------------------------------------------------------------------------------- */

/* "5 jobs: 3 done, 1 skipped, 1 failed" */
static void spell_tally(const graphrun_tally *tally, bool dry_run, char *text, size_t size) {
  const int64_t rest = tally->jobs - tally->done - tally->skipped - tally->failed;
  const int length = snprintf(
      text, size, "%" PRId64 " job%s: %" PRId64 " %s, %" PRId64 " skipped, %" PRId64 " %s",
      tally->jobs, plural(tally->jobs), dry_run ? rest : tally->done, dry_run ? "to run" : "done",
      tally->skipped, tally->failed, dry_run ? "would fail" : "failed");
  if (rest && !dry_run) snprintf(text + length, size - (size_t)length, ", %" PRId64 " left", rest);
}

static bool conclude(Watch *watch, const graphrun_tally *tally, bool succeeded, Error *error) {
  const Arguments *arguments = watch->arguments;
  char summary[256];
  spell_tally(tally, arguments->dry_run, summary, sizeof summary);
  if (succeeded && !arguments->json && !arguments->quiet)
    fprintf(watch->report->text, "%s\n", summary);
  deliver(watch);
  progress_finish(&watch->progress);
  report_deliver(&watch->failures, &(Error){});
  if (succeeded && watch->output_failure.status) *error = watch->output_failure;
  if (succeeded || !tally->jobs) return succeeded && !watch->output_failure.status;
  if (!tally->failed || error->status == GRAPHRUN_CANCELLED) report_remark(error->message);
  /* Whatever is wrong with one job, it is the run that failed, and not the command that was bad. */
  const bool is_bad_graph = watch->all_blame_graph && tally->failed == tally->jobs;
  return fail_with(error, is_bad_graph ? GRAPHRUN_ERROR_GRAPH : GRAPHRUN_ERROR_FILE, "%s", summary);
}

static const char **patterns_of(const Side *side) {
  const char **patterns = allocated(calloc(side->count + 1, sizeof *patterns));
  for (size_t i = 0; i < side->count; i++) patterns[i] = side->tensors[i].file;
  return patterns;
}

static bool run_batch(const Job *job, const Arguments *arguments, Report *report, Error *error) {
  const char **inputs = patterns_of(&job->inputs), **outputs = patterns_of(&job->outputs);
  const graphrun_batch batch = {inputs,
                                outputs,
                                arguments->jobs,
                                arguments->shard.index,
                                arguments->shard.count,
                                arguments->force,
                                arguments->dry_run,
                                .summarise = arguments->json};
  const graphrun_options options = job_options(arguments);
  Watch watch = {arguments, job->graph, report, .all_blame_graph = true};
  report_open(&watch.failures);
  watch.failures.destination = stderr;
  progress_start(&watch.progress, arguments->quiet);
  graphrun_tally tally;
  const graphrun_status status =
      graphrun_batch_run(job->graph, &batch, &options,
                         &(graphrun_batch_monitor){on_job, on_progress, &watch}, &tally, error);
  const bool done = graphrun_ranks_number(options.ranks) > 0
                        ? status == GRAPHRUN_OK
                        : conclude(&watch, &tally, status == GRAPHRUN_OK, error);
  report_close(&watch.failures);
  free(inputs);
  free(outputs);
  return done;
}

bool command_batch(const Arguments *arguments, Report *report, Error *error) {
  Job job;
  const bool done =
      all_succeeded(arguments->options.ranks, job_open_unplanned(&job, arguments, error), error) &&
      run_batch(&job, arguments, report, error);
  job_close(&job);
  return done;
}
