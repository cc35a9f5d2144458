/* Sees the jobs through: one process deals them out, to its own workshop and to those of any other
 * ranks as they come free, and reports them all. */
#pragma once

#include "batch/reporter.h"
#include "batch/workshop.h"
#include "cluster/ranks.h"

/* `ranks` may be null. `shop` is null if it could not be started, for the reason in `error`. Fails
 * if the batch is cancelled. */
bool deal_jobs(const Ranks *ranks, Workshop *shop, Reporter *reporter, Error *error);
