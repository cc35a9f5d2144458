/* Picks up where earlier runs stopped. */
#pragma once

#include "batch/jobs.h"
#include "batch/places.h"

/* Marks the jobs whose records, in these folders, still hold, unless the batch is forced. Drops
 * stale records, unless it is a dry run. */
bool resume_mark_done(Jobs *jobs, const Folders *folders, const graphrun_batch *batch,
                      Error *error);
/* Removes the drafts that killed runs of these jobs have left. */
void resume_clear_drafts(const Jobs *jobs, const Folders *folders);
