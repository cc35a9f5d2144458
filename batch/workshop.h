/* The threads of a batch. Workers draft small units side by side; for a large one they stand aside,
 * and the first runs it on a team. One more thread commits, so that no worker waits for the disk.
 * The thread that starts them hands out the jobs and collects the units. */
#pragma once

#include "batch/plans.h"
#include "batch/unit.h"

typedef struct Workshop Workshop;

/* `units` is how many it can expect to run. Null on failure. */
Workshop *workshop_start(const Jobs *jobs, Plans *plans, int units, Error *error);
/* Stops the workers, commits what they had finished and ends the threads. False if something other
 * than a job had failed. */
bool workshop_dismiss(Workshop *shop, Error *error);

/* Whether a worker is idle for lack of jobs. */
bool workshop_is_hungry(Workshop *shop);
/* For a hungry workshop: whole units, which may be none. */
void workshop_give(Workshop *shop, int first, int end, bool last);
/* Cancels the jobs in hand, and starts no more. */
void workshop_cancel(Workshop *shop);

/* Waits that long at most, and not while it is hungry; then gives the settled units to free. False
 * once no more will come. */
bool workshop_collect(Workshop *shop, double seconds, Unit **units);
/* How many jobs' worth of work is done, but not yet collected. */
double workshop_work_in_hand(Workshop *shop);
