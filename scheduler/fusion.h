/* Fusion: cuts a program into as few stages as pays. */
#pragma once

#include "graph/lower.h"
#include "graph/stage.h"

typedef struct Layouts {
  const Layout *inputs, *results;
  int64_t memory; /* bytes that intermediates may take */
  /* By input and by result: 0 if it is on the host, or else 1 + the number of the CUDA device on
   * which it lives. Either may be null if none does. */
  const int *input_devices, *result_devices;
  bool on_device; /* whether any does; schedule_build works it out */
} Layouts;

typedef struct Fused {
  Stage *stages; /* each after those whose stores it loads */
  const Array **temporaries;
  int stage_count, temporary_count;
} Fused;

/* Fails through the program's arena. */
void fuse(Fused *fused, const Lowered *lowered, const Layouts *layouts);
