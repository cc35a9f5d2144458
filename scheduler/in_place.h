/* Makes an output that is an input's very buffer come out as if it were not. */
#pragma once

#include "scheduler/fusion.h"

/* Marks the stores that may overwrite their input as they go. Sends the others to a temporary, and
 * adds stages that copy it at the end. Whatever overwrites must wait for all earlier stages. */
void protect_inputs(Arena *arena, Fused *fused, int input_count);
