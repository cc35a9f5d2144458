/* Placement: which backend runs a stage, and why. */
#pragma once

#include "backends/backend.h"
#include "backends/device/devices.h"
#include "graph/graph.h"
#include "scheduler/residence.h"

/* What the placement of every stage depends on. */
typedef struct Placer {
  Arena *arena;
  const Graph *graph;
  BackendSet named; /* by the caller, or none */
  int threads;
  Residence *residence;
  bool cpu_only;  /* whatever is named: the schedule is for the child of a fork */
  bool has_ranks; /* which share the temporaries, on the host */
} Placer;

typedef struct Placement {
  BackendId backend;
  const char *reason;
  Fleet fleet;       /* empty on the CPU */
  bool in_residence; /* it runs where the caller's buffers are, in the caller's stream */
} Placement;

BackendSet allowed_backends(const Placer *placer, const Stage *stage);
/* Settles which temporaries stay on a device. */
void place_residents(const Placer *placer, const Fused *fused);

/* Both fail through the arena, naming a node and the cause, if no backend is left. */
Placement place_stage(const Placer *placer, const Stage *stage);
/* After a device has failed to prepare the stage, with the error that is in the arena. Only where
 * the user named no backend is there another place. */
Placement place_again(const Placer *placer, const Stage *stage, const Placement *failed);
