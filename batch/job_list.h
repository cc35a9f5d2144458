/* Lists of jobs: a header that names inputs, outputs, params and wildcards, then a row for each
 * job.
 */
#pragma once

#include "batch/jobs.h"

/* Fills in the rows, the slots' columns, and which wildcards are listed. */
bool job_list_read(Jobs *jobs, const char *path, Error *error);
