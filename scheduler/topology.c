#include "scheduler/topology.h"

#include <hwloc.h>
#include <hwloc/linux.h>
#include <limits.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/arithmetic.h"
#include "scheduler/limits.h"

static const Machine assumed = {1, 1, 1, 1, 1, {32 << 10, 1 << 20, 16 << 20}, INT64_C(1) << 30};
static Machine machine;
static hwloc_topology_t topology; /* null if it could not be loaded */
static pthread_once_t once = PTHREAD_ONCE_INIT;

const Machine *machine_assumed(void) {
  return &assumed;
}

static bool openmp_binds(void) {
  return omp_get_proc_bind() != omp_proc_bind_false;
}

/* Under OMP_PROC_BIND or OMP_PLACES, the runtime has bound the first thread to the first place. */
static void add_openmp_places(hwloc_bitmap_t cpus) {
  for (int place = 0; openmp_binds() && place < omp_get_num_places(); place++) {
    const int count = omp_get_place_num_procs(place);
    int *numbers = calloc((size_t)count, sizeof *numbers);
    if (!numbers) return;
    omp_get_place_proc_ids(place, numbers);
    for (int i = 0; i < count; i++) hwloc_bitmap_set(cpus, (unsigned)numbers[i]);
    free(numbers);
  }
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
      hwloc_get_cpubind(topology, allowed, HWLOC_CPUBIND_PROCESS) == 0) {
    add_openmp_places(allowed);
    hwloc_topology_restrict(topology, allowed, HWLOC_RESTRICT_FLAG_REMOVE_CPULESS);
  }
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

/* A fork waits for the loading, since its child would find hwloc's own lock taken for ever. */
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

static void begin_loading(void) {
  pthread_mutex_lock(&loading);
}

static void end_loading(void) {
  pthread_mutex_unlock(&loading);
}

[[gnu::constructor]] static void watch_for_forks(void) {
  pthread_atfork(begin_loading, end_loading, end_loading);
}

static void look(void) {
  machine = assumed;
  begin_loading();
  if (load_topology())
    read_topology();
  else
    topology = nullptr;
  end_loading();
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

bool machine_node_at(int index, NumaNode *node) {
  machine_get();
  hwloc_obj_t found =
      topology ? hwloc_get_obj_by_type(topology, HWLOC_OBJ_NUMANODE, (unsigned)index) : nullptr;
  if (!found) return false;
  *node = (NumaNode){(int)found->os_index, (int64_t)found->attr->numanode.local_memory};
  hwloc_bitmap_list_snprintf(node->cpus, sizeof node->cpus, found->cpuset);
  return true;
}

/* ---- Pinning --------------------------------------------------------------------------------- */

static hwloc_const_cpuset_t cpus_of_node_around(hwloc_obj_t object) {
  while (object->parent && !object->memory_arity) object = object->parent;
  return object->cpuset;
}

/* A share ends where its first unit's node does, so that pages stay beside whoever touched them.
 * With more workers than CPUs, the kernel balances them within each node. */
hwloc_cpuset_t machine_share(int worker, int workers) {
  const int cores = machine_get()->cores;
  if (!topology) return nullptr;
  const hwloc_obj_type_t unit =
      workers <= cores && count_of(HWLOC_OBJ_CORE, 0) ? HWLOC_OBJ_CORE : HWLOC_OBJ_PU;
  const int units = count_of(unit, 1), first = worker * units / workers;
  hwloc_obj_t object = hwloc_get_obj_by_type(topology, unit, (unsigned)first);
  hwloc_const_cpuset_t node = cpus_of_node_around(object);
  hwloc_cpuset_t share = hwloc_bitmap_dup(workers > units ? node : object->cpuset);
  for (int i = first + 1; share && i < (worker + 1) * units / workers; i++) {
    object = object->next_cousin;
    if (hwloc_bitmap_isincluded(object->cpuset, node))
      hwloc_bitmap_or(share, share, object->cpuset);
  }
  return share;
}

/* hwloc's own discovery of devices takes over 30 ms, and may start their drivers. */
hwloc_cpuset_t machine_near(const char *devices, const char *pci_address) {
  char path[PATH_MAX];
  machine_get();
  snprintf(path, sizeof path, "%s/%s/local_cpus", devices, pci_address);
  hwloc_cpuset_t near = topology ? hwloc_bitmap_alloc() : nullptr;
  if (near && hwloc_linux_read_path_as_cpumask(path, near) == 0 &&
      hwloc_bitmap_and(near, near, hwloc_get_root_obj(topology)->cpuset) == 0 &&
      !hwloc_bitmap_iszero(near))
    return near;
  hwloc_bitmap_free(near);
  return nullptr;
}

/* Frees `cpus`, which may be null. */
static void *pin_to(hwloc_cpuset_t cpus) {
  hwloc_cpuset_t previous = cpus ? hwloc_bitmap_alloc() : nullptr;
  const bool pinned = previous &&
                      hwloc_get_cpubind(topology, previous, HWLOC_CPUBIND_THREAD) == 0 &&
                      hwloc_set_cpubind(topology, cpus, HWLOC_CPUBIND_THREAD) == 0;
  hwloc_bitmap_free(cpus);
  if (!pinned) hwloc_bitmap_free(previous);
  return pinned ? previous : nullptr;
}

void *machine_pin(int worker, int workers) {
  return pin_to(machine_share(worker, workers));
}

void *machine_pin_near(const char *pci_address) {
  const bool matters = pci_address && *pci_address && machine_get()->numa_nodes > 1;
  return matters ? pin_to(machine_near("/sys/bus/pci/devices", pci_address)) : nullptr;
}

void machine_leave_openmp_place(void) {
  if (openmp_binds() && machine_get() && topology)
    hwloc_set_cpubind(topology, hwloc_get_root_obj(topology)->cpuset, HWLOC_CPUBIND_THREAD);
}

void machine_unpin(void *previous) {
  if (previous) hwloc_set_cpubind(topology, previous, HWLOC_CPUBIND_THREAD);
  hwloc_bitmap_free(previous);
}
