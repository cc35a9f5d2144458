/* Watches a run: shows how far a long one has come, and cancels it when a signal asks. */
#pragma once

#include "include/graphrun.h"

typedef struct Progress {
  bool wanted, shown;
  double start, next_update;
  char note[96]; /* shown after the time that is left */
} Progress;

graphrun_monitor progress_start(Progress *progress, bool quiet);
/* What that monitor calls. False once a signal has asked to stop. */
bool progress_update(void *context, double done);
/* Erases what is shown. */
void progress_finish(Progress *progress);
