/* The part of the machine that this process may use, from hwloc and the cgroup. */
#pragma once

#include "include/graphrun.h"

typedef graphrun_machine Machine;

/* Looks once, which takes a millisecond or two. `free_bytes` is as it was then. */
const Machine *machine_get(void);
/* Stands in for it where a run is too small to be worth a look. */
const Machine *machine_assumed(void);

/* Workers are spread over the cores in order, so that neighbours share caches and a NUMA node.
 * Binds the calling thread to its share; returns what machine_unpin needs, or NULL. */
void *machine_pin(int worker, int workers);
void machine_unpin(void *previous);
