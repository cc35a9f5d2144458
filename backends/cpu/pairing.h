/* Each step costs the interpreter a trip through the L1 cache, so where one only feeds the next, a
 * loop that does both takes their place. */
#pragma once

#include "backends/cpu/kernel.h"

/* Sets the steps of the kernel's interpreter. */
void pair_steps(CpuKernel *kernel, Arena *arena);
