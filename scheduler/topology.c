#include "scheduler/topology.h"

#include <hwloc.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>

#include "core/arithmetic.h"
#include "scheduler/limits.h"

static const Machine assumed = {1, 1, 1, 1, 1, {32 << 10, 1 << 20, 16 << 20}, INT64_C(1) << 30};
static Machine machine;
static hwloc_topology_t topology; /* NULL if it could not be loaded */
static pthread_once_t once = PTHREAD_ONCE_INIT;

const Machine *machine_assumed(void) {
  return &assumed;
}

static bool load_topology(void) {
  if (hwloc_topology_init(&topology) != 0) return false;
  /* That component would visit every CPU, allowed or not, to learn what Linux already says. */
  hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  if (hwloc_topology_load(topology) != 0) {
    hwloc_topology_destroy(topology);
    return false;
  }
  /* hwloc honours cpusets, but not taskset. */
  hwloc_bitmap_t allowed = hwloc_bitmap_alloc();
  if (allowed && hwloc_topology_is_thissystem(topology) &&
      hwloc_get_cpubind(topology, allowed, HWLOC_CPUBIND_PROCESS) == 0)
    hwloc_topology_restrict(topology, allowed, HWLOC_RESTRICT_FLAG_REMOVE_CPULESS);
  hwloc_bitmap_free(allowed);
  return true;
}

static int count_of(hwloc_obj_type_t type, int otherwise) {
  const int count = hwloc_get_nbobjs_by_type(topology, type);
  return count > 0 ? count : otherwise;
}

static void read_topology(void) {
  static const hwloc_obj_type_t caches[] = {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE,
                                            HWLOC_OBJ_L3CACHE};
  machine.packages = count_of(HWLOC_OBJ_PACKAGE, 1);
  machine.numa_nodes = count_of(HWLOC_OBJ_NUMANODE, 1);
  machine.cpus = count_of(HWLOC_OBJ_PU, 1);
  machine.cores = count_of(HWLOC_OBJ_CORE, machine.cpus);
  for (int level = 0; level < COUNT_OF(caches); level++) {
    hwloc_obj_t cache = hwloc_get_obj_by_type(topology, caches[level], 0);
    if (cache && cache->attr->cache.size)
      machine.cache_bytes[level] = (int64_t)cache->attr->cache.size;
  }
}

static void look(void) {
  machine = assumed;
  if (load_topology())
    read_topology();
  else
    topology = NULL;
  const Limits limits = limits_read("/proc", "/sys/fs/cgroup");
  machine.threads = (int)min64(machine.cores, limits.cpus);
  if (getenv("OMP_NUM_THREADS"))
    machine.threads = (int)min64(machine.threads, omp_get_max_threads());
  if (limits.free_bytes < INT64_MAX) machine.free_bytes = limits.free_bytes;
}

const Machine *machine_get(void) {
  pthread_once(&once, look);
  return &machine;
}

void *machine_pin(int worker, int workers) {
  const int cores = machine_get()->cores;
  hwloc_bitmap_t previous = hwloc_bitmap_alloc(), share = hwloc_bitmap_alloc();
  bool pinned = topology && previous && share && workers <= cores &&
                hwloc_get_cpubind(topology, previous, HWLOC_CPUBIND_THREAD) == 0;
  for (int i = worker * cores / workers; pinned && i < (worker + 1) * cores / workers; i++) {
    hwloc_obj_t core = hwloc_get_obj_by_type(topology, HWLOC_OBJ_CORE, (unsigned)i);
    pinned = core && hwloc_bitmap_or(share, share, core->cpuset) == 0;
  }
  pinned = pinned && hwloc_set_cpubind(topology, share, HWLOC_CPUBIND_THREAD) == 0;
  hwloc_bitmap_free(share);
  if (!pinned) hwloc_bitmap_free(previous);
  return pinned ? previous : NULL;
}

void machine_unpin(void *previous) {
  if (previous) hwloc_set_cpubind(topology, previous, HWLOC_CPUBIND_THREAD);
  hwloc_bitmap_free(previous);
}
