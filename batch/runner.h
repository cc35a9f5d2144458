/* Runs one job at a time, and keeps what the next is likely to need: its plan and open containers.
 */
#pragma once

#include "api/binding.h"
#include "batch/plans.h"
#include "batch/unit.h"

typedef struct Runner {
  Plans *plans;
  graphrun_monitor monitor;
  int most_catalogs;
  bool alone;       /* the unit in hand has the machine to itself */
  int members_done; /* of that unit, for progress */

  Job job;
  Binding binding;
  Buffer read; /* the files that the job has opened, as its record has them */
  Error error;

  Plan *plan;
  uint64_t plan_key; /* what that was for, apart from the inputs' types */
  Catalogs catalogs;
  bool stale; /* they may be */
  uint64_t made_folder;
} Runner;

/* Close it whether or not this succeeds. */
bool runner_open(Runner *runner, const Jobs *jobs, Plans *plans, Error *error);
void runner_close(Runner *runner);

/* Loads a job, finds its plan and opens its inputs, or leaves the cause in the runner's `error`.
 * After success, call runner_release. */
bool runner_bind(Runner *runner, int job);
/* Settles the fate, unless it is cancelled. `sinks` has by output those that are made already, and
 * are left to the caller to finish; it gets the others, finished. */
bool runner_run(Runner *runner, Fate *fate, Sink **sinks);
void runner_release(Runner *runner);

/* Makes the folders of the loaded job's outputs, other than those that the graph names. */
void runner_make_folders(Runner *runner);
