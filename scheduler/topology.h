/* The part of the machine that this process may use, from hwloc and the cgroup. */
#pragma once

#include "include/graphrun.h"

typedef graphrun_machine Machine;
typedef graphrun_numa_node NumaNode;

/* Looks once, which takes a millisecond or two. `free_bytes` is as it was then. */
const Machine *machine_get(void);
/* Stands in for it where a run is too small to be worth a look. */
const Machine *machine_assumed(void);
/* False once past the last. */
bool machine_node_at(int index, NumaNode *node);

/* Each of these two gives a set of CPUs for hwloc_bitmap_free, or null if it cannot tell.
 *
 * Workers are spread over the cores in order, so that neighbours share caches and a NUMA node. */
struct hwloc_bitmap_s *machine_share(int worker, int workers);
/* The CPUs beside a device such as "0000:3b:00.0". `devices` is where sysfs lists them. */
struct hwloc_bitmap_s *machine_near(const char *devices, const char *pci_address);

/* These bind the calling thread to such a set, and return what machine_unpin needs, or null. */
void *machine_pin(int worker, int workers);
void *machine_pin_near(const char *pci_address);
void machine_unpin(void *previous);

/* For the library's own threads. Where OpenMP binds threads, each would share the first place with
 * the thread that started it. */
void machine_leave_openmp_place(void);
