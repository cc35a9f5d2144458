#include "backends/device/devices.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct Registry {
  bool discovered;
  Device devices[MOST_DEVICES];
  int count;
  Label absence;
} Registry;

static const Driver *drivers[BACKEND_COUNT] = {
#ifdef GRAPHRUN_OPENCL
    [BACKEND_OPENCL] = &opencl_driver,
#endif
#ifdef GRAPHRUN_CUDA
    [BACKEND_CUDA] = &cuda_driver,
#endif
    [BACKEND_CPU] = NULL};

static Registry registries[BACKEND_COUNT];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool started;
static bool lost;

static void note_fork(void) {
  lost = started;
}

__attribute__((constructor)) static void watch_for_forks(void) {
  pthread_atfork(NULL, NULL, note_fork);
}

bool devices_lost_to_fork(void) {
  return lost;
}

const Driver *driver_of(BackendId backend) {
  return drivers[backend];
}

void driver_replace(BackendId backend, const Driver *driver) {
  drivers[backend] = driver;
}

static void discover(Registry *registry, const Driver *driver) {
  registry->discovered = true;
  registry->count = driver->discover(registry->devices, MOST_DEVICES, &registry->absence);
  for (int i = 0; i < registry->count; i++) registry->devices[i].driver = driver;
}

Devices devices_of(BackendId backend) {
  if (!drivers[backend]) return (Devices){.absence = {"not built"}};
  if (lost)
    return (Devices){.absence = {"drivers do not survive a fork; use spawn, or fork first"}};
  Registry *registry = &registries[backend];
  started = true; /* before the lock, which a child could find taken */
  pthread_mutex_lock(&lock);
  if (!registry->discovered) discover(registry, drivers[backend]);
  pthread_mutex_unlock(&lock);
  return (Devices){registry->devices, registry->count, registry->absence};
}
