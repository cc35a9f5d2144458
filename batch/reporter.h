/* Tells the caller what has become of each job, and keeps the tally. */
#pragma once

#include "batch/job.h"
#include "batch/unit.h"
#include "core/float_mode.h"

typedef struct Reporter {
  graphrun_batch_monitor monitor;
  FloatMode callers_mode;
  Job job;
  graphrun_tally tally;
  int64_t up_to_date; /* the jobs that will be skipped */
  Error first_failure;
  double next_progress;
} Reporter;

/* Close it whether or not this succeeds. */
bool reporter_open(Reporter *reporter, const Jobs *jobs, Error *error);
void reporter_close(Reporter *reporter);

/* A job that was cancelled goes unreported. */
void reporter_tell(Reporter *reporter, int number, const Fate *fate);
/* Tells of each job of the units, and frees them. */
void reporter_take(Reporter *reporter, Unit *units);
/* For a dry run. */
void reporter_list_all(Reporter *reporter);
/* `unreported` is the work done beyond the tally, in jobs. False if the caller cancels. */
bool reporter_progress(Reporter *reporter, double unreported);
/* Whether no job has failed. */
bool reporter_conclude(const Reporter *reporter, Error *error);
