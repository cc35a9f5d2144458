/* What Linux lets this process have, which hwloc does not see: its CPU quota and free memory. */
#pragma once

#include <stdint.h>

/* INT64_MAX where nothing is known. */
typedef struct Limits {
  int64_t cpus, free_bytes;
} Limits;

/* Takes the places where procfs and the cgroups, of either version, are mounted. */
Limits limits_read(const char *proc, const char *cgroups);
