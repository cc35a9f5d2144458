/* A stage made ready for a fleet of devices. */
#pragma once

#include "backends/device/cargo.h"
#include "backends/device/form.h"

typedef struct DeviceKernel {
  Kernel base;
  Form form;
  Fleet fleet;
  DeviceProgram *programs[MOST_DEVICES]; /* by member of the fleet */
  int reservations;                      /* of channels, on the first so many members */
  Passage *passages;                     /* by access */
  int64_t *constants;                    /* the arguments that never change, among zeros */
  int64_t shared_elements;               /* of a whole window */
  bool needs_channel;                    /* anything at all travels to or from the host */
  bool only_flag_travels;                /* that of a fault, which the kernel does not read */
} DeviceKernel;

/* kernel.c: a Backend's `prepare`. */
Kernel *device_prepare(Arena *arena, const Stage *stage, const Tuning *tuning);

/* pipeline.c: a Kernel's `run`. Its scratch holds the arguments, and then a Cargo's tables. */
Outcome pipeline_run(Kernel *base, Work *work, void *scratch, bool fresh, Error *error);
/* The room that a window takes in a channel. */
int64_t pipeline_bytes(const DeviceKernel *kernel, const Cargo *cargo);
