/* Placement: which backend runs a stage, and why. */
#pragma once

#include "backends/backend.h"
#include "graph/graph.h"

typedef struct Placement {
  BackendId backend;
  const char *reason;
} Placement;

/* Fails through the arena, naming a node and the cause, if no backend is left. */
Placement place_stage(Arena *arena, const Graph *graph, const Stage *stage);
