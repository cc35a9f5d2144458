/* Where temporaries lie in a workspace, and the order that they impose on the passes. */
#pragma once

#include "scheduler/schedule.h"

/* Fills in the schedule's `temporaries` and their sizes, and each pass's `after` and `leaders`. */
void place_temporaries(Arena *arena, Schedule *schedule, const Fused *fused);
