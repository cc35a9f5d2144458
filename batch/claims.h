/* Which files the jobs write. Refuses jobs that would spoil each other's, and sorts the rest into
 * units. */
#pragma once

#include "batch/jobs.h"
#include "batch/places.h"

/* Unit number `index` of every `count`. */
typedef struct Shard {
  int index, count;
} Shard;

/* Checks all the jobs, and keeps those of one shard, unit by unit. Adds the folders that any of
 * them writes to. */
bool claims_settle(Jobs *jobs, Shard shard, Folders *folders, Error *error);
