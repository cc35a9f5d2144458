/* Watches a run: shows how far a long one has come, and cancels it when a signal asks. */
#pragma once

#include "include/graphrun.h"

typedef struct Progress {
  bool wanted, shown;
  double start, next_update;
} Progress;

graphrun_monitor progress_start(Progress *progress, bool quiet);
/* Erases what was shown. */
void progress_finish(const Progress *progress);
