#include "backends/device/devices.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "backends/device/needs.h"

typedef struct Registry {
  bool discovered;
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
    [BACKEND_CPU] = nullptr};

static Registry registries[BACKEND_COUNT];
static Device devices[BACKEND_COUNT * MOST_DEVICES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int64_t users; /* calls that found devices, or are still looking */
static bool lost;
static int sharer_number, sharer_count = 1;

static void note_fork(void) {
  lost = users > 0;
}

[[gnu::constructor]] static void watch_for_forks(void) {
  pthread_atfork(nullptr, nullptr, note_fork);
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

void devices_share(int number, int count) {
  sharer_number = number;
  sharer_count = count;
}

static void discover(Registry *registry, Device *found, BackendId backend) {
  const Driver *driver = drivers[backend];
  registry->discovered = true;
  registry->count = driver->discover(found, MOST_DEVICES, &registry->absence);
  for (int i = 0; i < registry->count; i++) {
    found[i].driver = driver;
    snprintf(found[i].track, sizeof found[i].track,
             registry->count > 1 ? "%s:%d queue" : "%s queue", backend_name(backend), i);
    found[i].memory_bytes /= divide_up(sharer_count, registry->count);
  }
}

Devices devices_of(BackendId backend) {
  if (!drivers[backend]) return (Devices){.absence = {"not built"}};
  if (lost) return (Devices){.absence = {LOST_TO_FORK}};
  Registry *registry = &registries[backend];
  Device *found = &devices[backend * MOST_DEVICES];
  users++; /* before the lock, which a child could find taken */
  pthread_mutex_lock(&lock);
  if (!registry->discovered) discover(registry, found, backend);
  pthread_mutex_unlock(&lock);
  if (registry->count == 0) users--;
  return (Devices){found, registry->count, registry->absence};
}

int device_slot(const Device *device) {
  return (int)(device - devices);
}

static bool is_better(const Device *device, const Device *other) {
  return device->is_cpu != other->is_cpu ? other->is_cpu
                                         : device->memory_bytes > other->memory_bytes;
}

static bool is_same_model(const Device *a, const Device *b) {
  return strcmp(a->name, b->name) == 0 && strcmp(a->identity, b->identity) == 0;
}

static bool suits(const Device *device, Capability needs, bool cpu_will_do, Label *flaw) {
  const Capability missing = needs & ~device->capabilities;
  if (device->flaw)
    snprintf(flaw->text, sizeof flaw->text, "%s %s", device->name, device->flaw);
  else if (device->is_cpu && !cpu_will_do)
    snprintf(flaw->text, sizeof flaw->text, "%s is just the CPU", device->name);
  else if (missing)
    snprintf(flaw->text, sizeof flaw->text, "%s lacks %s", device->name, capability_name(missing));
  else
    return true;
  return false;
}

/* Every process gets as many devices as every other, so that all cut a stage alike. */
static Fleet own_part(const Fleet *all) {
  Fleet own = {.count = all->count ? (int)max64(all->count / sharer_count, 1) : 0};
  for (int i = 0; i < own.count; i++)
    own.devices[i] = all->devices[(sharer_number * own.count + i) % all->count];
  return own;
}

Label fleet_label(const Fleet *fleet) {
  Label label;
  const int length = fleet->count > 1 ? sprintf(label.text, "%d x ", fleet->count) : 0;
  snprintf(label.text + length, sizeof label.text - (size_t)length, "%s", fleet->devices[0]->name);
  return label;
}

Fleet fleet_choose(BackendId backend, Capability needs, bool cpu_will_do, Label *absence) {
  const Devices all = devices_of(backend);
  const Device *best = nullptr;
  Fleet fleet = {};
  *absence = all.absence;
  for (int i = 0; i < all.count; i++)
    if (suits(&all.at[i], needs, cpu_will_do, absence) && (!best || is_better(&all.at[i], best)))
      best = &all.at[i];
  for (int i = 0; best && i < all.count; i++)
    if (is_same_model(&all.at[i], best)) fleet.devices[fleet.count++] = &all.at[i];
  return own_part(&fleet);
}
