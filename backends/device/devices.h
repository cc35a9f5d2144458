/* The devices of this process. A driver is loaded when they are first asked for, and stays. */
#pragma once

#include "backends/device/driver.h"

enum { MOST_DEVICES = 16 };

typedef struct Devices {
  const Device *at; /* in the driver's own order */
  int count;
  Label absence; /* why there are none */
} Devices;

/* Null if the backend has none, or it was not built. Loads nothing. */
const Driver *driver_of(BackendId backend);
/* Puts another driver in a backend's place, before its devices are first asked for. This is how
 * tests make any call fail. */
void driver_replace(BackendId backend, const Driver *driver);

/* Says that this process is one of `count` on its host, which then take turns in a fleet and divide
 * the memory of a device that they share. Call it before any device is asked for. */
void devices_share(int number, int count);

Devices devices_of(BackendId backend);
/* 0 to BACKEND_COUNT * MOST_DEVICES - 1, for what is kept by device. */
int device_slot(const Device *device);
/* Drivers do not survive a fork, so a child whose parent loaded one has no devices. */
bool devices_lost_to_fork(void);
#define LOST_TO_FORK "drivers do not survive a fork; start a new process, or fork before using one"

/* Devices of one model, which share a stage's windows. */
typedef struct Fleet {
  const Device *devices[MOST_DEVICES];
  int count;
} Fleet;

/* Its model, and how many there are if several. */
Label fleet_label(const Fleet *fleet);

/* The best devices that have these capabilities. If there are none, `absence` says why. */
Fleet fleet_choose(BackendId backend, Capability needs, bool cpu_will_do, Label *absence);
