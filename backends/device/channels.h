/* The buffer pool. A channel carries one window at a time through a device: it is a queue, a block
 * of device memory, and its twin in pinned staging. Channels outlast runs and plans. */
#pragma once

#include "backends/device/driver.h"

/* Whose shared operands a channel holds; all zeros if nobody's. */
typedef struct Tenant {
  const void *kernel;
  uint64_t run;
} Tenant;

typedef struct Channel {
  struct Channel *next;
  const Device *device;
  int number; /* among all in the process */
  DeviceQueue *queue;
  DeviceMemory *memory;
  Staging staging;
  int64_t capacity;
  Tenant tenant;
  bool busy;
} Channel;

static inline bool channel_serves(const Channel *channel, Tenant tenant) {
  return channel->tenant.kernel == tenant.kernel && channel->tenant.run == tenant.run;
}

/* Makes sure that one channel has this much room until the reservation ends, or other work
 * needs the memory. So a lack of it shows while planning. */
bool channels_reserve(const Device *device, int64_t bytes, Error *error);
void channels_end_reservation(const Device *device);

/* The driver's `borrow`, for which idle channels give up their memory if they must. */
DeviceMemory *device_borrow(const Device *device, DeviceQueue *queue, int64_t bytes, Error *error);

/* The one queue of kernels that share temporaries, so that no two use a buffer at once. */
DeviceQueue *channels_common_queue(const Device *device, Error *error);

/* Prefers the tenant's own. If none is idle it adds one, or waits if there is no memory. */
Channel *channel_take(const Device *device, int64_t bytes, Tenant tenant, Error *error);
void channel_return(Channel *channel);
