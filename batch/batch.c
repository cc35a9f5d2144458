/* graphrun_batch_run: finds the jobs, checks them, and sees them through a workshop. */
#include <malloc.h>

#include "api/call.h"
#include "batch/claims.h"
#include "batch/commit.h"
#include "batch/dealer.h"
#include "batch/notes.h"
#include "batch/resume.h"

typedef struct Batch {
  const graphrun_batch *request;
  const graphrun_options *options;
  Jobs jobs;
  Folders folders;
  Plans plans;
  Reporter reporter;
} Batch;

static bool check_shard(Shard shard, Error *error) {
  return (shard.index >= 0 && shard.index < shard.count) ||
         FAIL(error, GRAPHRUN_ERROR_USAGE, "there is no shard %d among %d, which count from 0",
              shard.index, shard.count);
}

static bool survey(Batch *batch, Error *error) {
  enum { LONG_LIST = 1000 };
  const graphrun_batch *request = batch->request;
  const Shard shard = {request->shard, request->shard_count ? request->shard_count : 1};
  if (!check_shard(shard, error) || !jobs_find(&batch->jobs, request->list, error) ||
      !claims_settle(&batch->jobs, shard, &batch->folders, error) ||
      !resume_mark_done(&batch->jobs, &batch->folders, request, error))
    return false;
  if (!request->dry_run) resume_clear_drafts(&batch->jobs, &batch->folders);
  /* Workers have heaps of their own, and would never reuse what sorting a long list has freed. */
  if (batch->jobs.rows.count > LONG_LIST) malloc_trim(0);
  return true;
}

static bool summarises(const Batch *batch) {
  const Jobs *jobs = &batch->jobs;
  bool has_files = false;
  for (int i = 0; i < jobs->output_count; i++)
    has_files |= slot_is_filled(&jobs->slots[jobs->input_count + i]);
  return batch->request->summarise || !has_files;
}

static Workshop *open_workshop(Batch *batch, Error *error) {
  const Ranks *ranks = batch->options->ranks;
  const int64_t units = divide_up(jobs_count_pending_units(&batch->jobs), ranks ? ranks->count : 1);
  return plans_open(&batch->plans, &batch->jobs, batch->options, summarises(batch), error)
             ? workshop_start(&batch->jobs, &batch->plans, (int)units, error)
             : nullptr;
}

static bool run_jobs(Batch *batch, Error *error) {
  const Ranks *ranks = batch->options->ranks;
  Workshop *shop = open_workshop(batch, error);
  const bool dealt = deal_jobs(ranks, shop, &batch->reporter, error);
  const bool sound = shop && workshop_dismiss(shop, error) &&
                     (!batch->reporter.tally.done || commit_folders(&batch->folders, error));
  return ranks_agree(ranks, dealt && sound, error);
}

/* Only the first rank looks through the folders, so that a thousand do not. */
static bool run_batch(Batch *batch, const Graph *graph, Error *error) {
  const Ranks *ranks = batch->options->ranks;
  const bool is_first = !ranks || ranks->number == 0, dry_run = batch->request->dry_run;
  const bool found = jobs_prepare(&batch->jobs, graph, batch->request, batch->options, error) &&
                     (!is_first || survey(batch, error));
  if (!ranks_agree(ranks, found, error) || (ranks && !share_jobs(&batch->jobs, ranks, error)) ||
      !ranks_agree(ranks, reporter_open(&batch->reporter, &batch->jobs, error), error))
    return false;
  if (dry_run && is_first) reporter_list_all(&batch->reporter);
  return (dry_run || run_jobs(batch, error)) &&
         ranks_agree(ranks, reporter_conclude(&batch->reporter, error), error);
}

graphrun_status graphrun_batch_run(const graphrun_graph *graph, const graphrun_batch *batch,
                                   const graphrun_options *options,
                                   const graphrun_batch_monitor *monitor, graphrun_tally *tally,
                                   graphrun_error *error) {
  static const graphrun_options defaults;
  ApiCall call;
  error = api_enter(&call, error);
  Batch state = {batch, options ? options : &defaults, .reporter.callers_mode = call.mode};
  if (monitor) state.reporter.monitor = *monitor;
  const bool done = run_batch(&state, graph, error);
  if (tally) *tally = state.reporter.tally;
  reporter_close(&state.reporter);
  plans_close(&state.plans);
  buffer_free(&state.folders.names);
  jobs_free(&state.jobs);
  return api_leave(&call, done);
}
