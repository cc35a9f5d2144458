#include "backends/device/channels.h"

#include <inttypes.h>
#include <pthread.h>

#include "backends/device/devices.h"

enum { SMALLEST = 64 << 10, LARGEST_KEPT = 32 << 20 };

typedef struct Pool {
  Channel *channels;
  int reservations;
  DeviceQueue *common_queue;
} Pool;

static Pool pools[BACKEND_COUNT * MOST_DEVICES];
static int channel_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t returned = PTHREAD_COND_INITIALIZER;

static void release_blocks(Channel *channel) {
  const Device *device = channel->device;
  if (channel->memory) device->driver->release(device, channel->memory);
  if (channel->staging.at) device->driver->release_staging(device, channel->staging);
  channel->memory = nullptr;
  channel->staging = (Staging){};
  channel->capacity = 0;
  channel->tenant = (Tenant){};
}

/* The old blocks go only once the new ones are there: other feeders may be waiting for them. */
static bool grow(Channel *channel, int64_t bytes, Error *error) {
  const Device *device = channel->device;
  const Driver *driver = device->driver;
  if (bytes > device->largest_buffer)
    return FAIL(error, GRAPHRUN_ERROR_MEMORY,
                "out of device memory: %" PRId64 " bytes must be on %s at once, and %" PRId64
                " fit",
                bytes, device->name, device->largest_buffer);
  if (!channel->queue && !(channel->queue = driver->open_queue(device, error))) return false;
  const int64_t step = max64(SMALLEST, INT64_C(1) << bit_length((uint64_t)bytes / 8));
  Channel larger = *channel;
  larger.capacity = min64(round_up(bytes, step), device->largest_buffer);
  larger.staging = (Staging){};
  larger.tenant = (Tenant){};
  larger.memory = driver->allocate(device, larger.capacity, error);
  const bool grown =
      larger.memory && driver->allocate_staging(device, larger.capacity, &larger.staging, error);
  release_blocks(grown ? channel : &larger);
  if (grown) *channel = larger;
  return grown;
}

static Channel *find_idle(const Pool *pool, int64_t bytes, Tenant tenant) {
  Channel *found = nullptr;
  for (Channel *channel = pool->channels; channel; channel = channel->next)
    if (!channel->busy && channel->capacity >= bytes && (!found || channel_serves(channel, tenant)))
      found = channel;
  return found;
}

static bool has_room(const Pool *pool, int64_t bytes) {
  for (const Channel *channel = pool->channels; channel; channel = channel->next)
    if (channel->capacity >= bytes) return true;
  return false;
}

/* An idle channel of this size, enlarged or new. */
static Channel *make_room(Pool *pool, const Device *device, int64_t bytes, Error *error) {
  Channel *channel = find_idle(pool, 0, (Tenant){});
  if (!channel) {
    if (!(channel = allocate(sizeof *channel, error))) return nullptr;
    *channel = (Channel){pool->channels, device, channel_count++};
    pool->channels = channel;
  }
  return grow(channel, bytes, error) ? channel : nullptr;
}

static bool release_idle_blocks(const Pool *pool, int64_t largest_kept) {
  bool released = false;
  for (Channel *channel = pool->channels; channel; channel = channel->next)
    if (!channel->busy && channel->capacity > largest_kept)
      release_blocks(channel), released = true;
  return released;
}

/* Null if it must wait for a busy channel, or if there is no room even without the idle ones. */
static Channel *obtain(Pool *pool, const Device *device, int64_t bytes, Error *error) {
  Channel *channel = make_room(pool, device, bytes, error);
  const bool may_retry =
      !channel && error->status == GRAPHRUN_ERROR_MEMORY && !has_room(pool, bytes);
  return may_retry && release_idle_blocks(pool, 0) ? make_room(pool, device, bytes, error)
                                                   : channel;
}

DeviceMemory *device_borrow(const Device *device, DeviceQueue *queue, int64_t bytes, Error *error) {
  DeviceMemory *memory = device->driver->borrow(device, queue, bytes, error);
  if (memory || error->status != GRAPHRUN_ERROR_MEMORY) return memory;
  pthread_mutex_lock(&lock);
  const bool released = release_idle_blocks(&pools[device_slot(device)], 0);
  pthread_mutex_unlock(&lock);
  return released ? device->driver->borrow(device, queue, bytes, error) : nullptr;
}

bool channels_reserve(const Device *device, int64_t bytes, Error *error) {
  Pool *pool = &pools[device_slot(device)];
  pthread_mutex_lock(&lock);
  const bool reserved = has_room(pool, bytes) || obtain(pool, device, bytes, error);
  pool->reservations += reserved;
  pthread_mutex_unlock(&lock);
  return reserved;
}

void channels_end_reservation(const Device *device) {
  Pool *pool = &pools[device_slot(device)];
  pthread_mutex_lock(&lock);
  if (--pool->reservations == 0) release_idle_blocks(pool, LARGEST_KEPT);
  pthread_mutex_unlock(&lock);
}

DeviceQueue *channels_common_queue(const Device *device, Error *error) {
  Pool *pool = &pools[device_slot(device)];
  pthread_mutex_lock(&lock);
  if (!pool->common_queue) pool->common_queue = device->driver->open_queue(device, error);
  DeviceQueue *queue = pool->common_queue;
  pthread_mutex_unlock(&lock);
  return queue;
}

Channel *channel_take(const Device *device, int64_t bytes, Tenant tenant, Error *error) {
  Pool *pool = &pools[device_slot(device)];
  pthread_mutex_lock(&lock);
  Channel *channel = find_idle(pool, bytes, tenant);
  while (!channel && !(channel = obtain(pool, device, bytes, error)) && has_room(pool, bytes)) {
    pthread_cond_wait(&returned, &lock);
    channel = find_idle(pool, bytes, tenant);
  }
  if (channel) channel->busy = true;
  pthread_mutex_unlock(&lock);
  return channel;
}

void channel_return(Channel *channel) {
  pthread_mutex_lock(&lock);
  channel->busy = false;
  pthread_cond_broadcast(&returned);
  pthread_mutex_unlock(&lock);
}
