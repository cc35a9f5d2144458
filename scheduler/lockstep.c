/* Runs a schedule that is split among ranks: one pass at a time, with exchanges in between. */
#include <string.h>

#include "scheduler/run.h"
#include "scheduler/split.h"

static const Ranks *ranks_of(const Run *run) {
  return run->schedule->split->ranks;
}

/* The rank that met the lowest fault explains it, just as one process would have. */
static bool is_first_fault(const Run *run) {
  const Ranks *ranks = ranks_of(run);
  int64_t pass = run->faulted ? run->fault.pass : INT64_MAX;
  ranks->methods->take_least(ranks, &pass, 1);
  const bool in_that_pass = run->faulted && run->fault.pass == pass;
  int64_t position = in_that_pass ? run->fault.position : INT64_MAX;
  if (pass < INT64_MAX) ranks->methods->take_least(ranks, &position, 1);
  return in_that_pass && run->fault.position == position;
}

static bool all_are_well(Run *run) {
  const Ranks *ranks = ranks_of(run);
  if (!ranks_agree(ranks, !run->stopped, run->error)) return false;
  const bool explains = is_first_fault(run);
  if (explains) explain_fault(run);
  return ranks_agree(ranks, !explains, run->error);
}

/* In pieces, so that an array on disk is never in memory whole. */
static void treat_arrays(Run *run, const ArrayList *list, bool merge) {
  enum { PIECE = 4 << 20 };
  const Ranks *ranks = ranks_of(run);
  for (int i = 0; i < list->count; i++) {
    char *data = run_memory(run, list->arrays[i]);
    for (int64_t left = array_bytes(list->arrays[i]), size; left; left -= size, data += size) {
      size = min64(left, PIECE);
      if (merge)
        ranks->methods->merge_bits(ranks, data, (size_t)size);
      else
        memset(data, 0, (size_t)size);
      if (run->schedule->spills)
        workspace_shed_pages(run->workspace, run->workspace->workers, &(Window){1, {{0, size, 1}}});
    }
  }
}

static bool check_plans(const Run *run) {
  return ranks_all_have(ranks_of(run), run->schedule->split->fingerprint) ||
         FAIL(run->error, GRAPHRUN_ERROR_USAGE,
              "the ranks have planned the run differently, since their inputs or devices differ");
}

/* A rank that has failed skips its work, but not the meetings. It clears nothing either: a fault is
 * explained from what the passes have left. */
bool run_in_lockstep(Run *run) {
  const Schedule *schedule = run->schedule;
  if (!check_plans(run)) return false;
  queue_tasks(run);
  for (int pass = 0;; pass++) {
    const Exchange *exchange = &schedule->split->exchanges[pass];
    const bool is_end = pass == schedule->pass_count;
    if ((exchange->merged.count || is_end) && !all_are_well(run)) return false;
    treat_arrays(run, &exchange->merged, /*merge=*/true);
    if (is_end) return true;
    if (run->stopped || run->faulted) continue;
    treat_arrays(run, &exchange->cleared, /*merge=*/false);
    run_passes(run, pass, pass + 1);
  }
}
