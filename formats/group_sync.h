/* Makes many files durable for the price of one flush of their disk. */
#pragma once

#include <sys/types.h>

#include "core/error.h"

/* For files that are all written by now. Start with `{count}`. */
typedef struct GroupSync {
  int file_count;
  int device_count;
  dev_t devices[8]; /* that have been flushed whole */
} GroupSync;

/* Like fsync, for each of the files or folders in turn. False, with errno set, on failure. */
bool group_sync(GroupSync *group, int descriptor);
