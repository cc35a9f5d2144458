/* The arrays of a run that live on a device: the caller's own, and the temporaries that only stages
 * on that device touch. */
#pragma once

#include "backends/device/driver.h"
#include "scheduler/fusion.h"

/* All zeros if every array is on the host. */
typedef struct Residence {
  const Device *device;
  const Array *witness;        /* one of the caller's, or null */
  DeviceQueue *queue;          /* the run's stream, if there is no witness */
  const int *inputs, *results; /* as in Layouts */
  bool *temporaries;           /* by index */
} Residence;

/* Starts with every temporary on the device. Fails through the arena if the caller's buffers are on
 * different devices, or on one that is not there. */
Residence residence_find(Arena *arena, const Fused *fused, const Layouts *layouts);
/* Where the caller has nothing on a device: starts with the temporaries on this one that leave most
 * of it free, so that larger ones still stream. */
void residence_settle(Arena *arena, Residence *residence, const Device *device, const Fused *fused);
/* Moves the temporaries of a stage that runs elsewhere to the host. */
void residence_evict(Residence *residence, const Stage *stage);

/* `array` may be null. */
bool residence_holds(const Residence *residence, const Array *array);
bool residence_serves(const Residence *residence, const Stage *stage);
/* One of the caller's buffers on the device that a stage touches, or null. */
const Array *residence_anchor(const Residence *residence, const Stage *stage);
