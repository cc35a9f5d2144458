#include "backends/device/programs.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "backends/kernel_cache.h"

enum { MOST_IDLE = 128 };

typedef struct Entry {
  struct Entry *next; /* taken less recently */
  const Device *device;
  CacheKey key;
  DeviceProgram *program;
  int users;
} Entry;

static Entry *entries;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void put_first(Entry *entry) {
  entry->next = entries;
  entries = entry;
}

static DeviceProgram *take_loaded(const Device *device, CacheKey key) {
  pthread_mutex_lock(&lock);
  Entry **link = &entries;
  while (*link && ((*link)->device != device || memcmp(&(*link)->key, &key, sizeof key) != 0))
    link = &(*link)->next;
  Entry *found = *link;
  if (found) {
    found->users++;
    *link = found->next;
    put_first(found);
  }
  pthread_mutex_unlock(&lock);
  return found ? found->program : nullptr;
}

/* A cached binary that the driver refuses is built again. */
static DeviceProgram *load_or_build(const Device *device, const char *source, CacheKey key,
                                    Error *error) {
  Binary binary = {};
  binary.data = kernel_cache_read(key, &binary.size);
  DeviceProgram *program = binary.data ? device->driver->load(device, binary, error) : nullptr;
  free(binary.data);
  if (program) return program;
  binary = (Binary){};
  program = device->driver->build(device, source, &binary, error);
  if (program && binary.data) kernel_cache_write(key, binary.data, binary.size);
  free(binary.data);
  return program;
}

/* Two threads may build the same program, which is harmless. */
DeviceProgram *program_take(const Device *device, const Text *source, Error *error) {
  CacheKey key = {};
  cache_key_add(&key, device->identity, strlen(device->identity));
  cache_key_add(&key, source->data, source->length);
  DeviceProgram *program = take_loaded(device, key);
  if (program) return program;
  Entry *entry = allocate(sizeof *entry, error);
  if (!entry || !(program = load_or_build(device, source->data, key, error))) {
    free(entry);
    return nullptr;
  }
  *entry = (Entry){nullptr, device, key, program, 1};
  pthread_mutex_lock(&lock);
  put_first(entry);
  pthread_mutex_unlock(&lock);
  return program;
}

void program_return(DeviceProgram *program) {
  int idle = 0;
  pthread_mutex_lock(&lock);
  for (Entry **link = &entries, *entry; (entry = *link);) {
    entry->users -= entry->program == program;
    if (entry->users || ++idle <= MOST_IDLE) {
      link = &entry->next;
      continue;
    }
    *link = entry->next;
    entry->device->driver->unload(entry->device, entry->program);
    free(entry);
  }
  pthread_mutex_unlock(&lock);
}
