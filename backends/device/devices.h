/* The devices of this process. A driver is loaded when they are first asked for, and stays. */
#pragma once

#include "backends/device/driver.h"

enum { MOST_DEVICES = 16 };

typedef struct Devices {
  const Device *at; /* in the driver's own order */
  int count;
  Label absence; /* why there are none */
} Devices;

/* NULL if the backend has none, or it was not built. Loads nothing. */
const Driver *driver_of(BackendId backend);
/* Puts another driver in a backend's place, before its devices are first asked for. This is how
 * tests make any call fail. */
void driver_replace(BackendId backend, const Driver *driver);

Devices devices_of(BackendId backend);
/* Drivers do not survive a fork, so a child whose parent loaded one has no devices. */
bool devices_lost_to_fork(void);
