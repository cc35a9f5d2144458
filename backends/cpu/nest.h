/* A stage whose compiled code goes through the rows and slices of a window itself, with no blocks
 * and no copies. Every operand is then dense along a row, or has one element for each. */
#pragma once

#include "backends/cpu/kernel.h"

/* Decides whether the stage will be a nest, and how compiled code steps through its operands. */
void nest_plan(CpuKernel *kernel, Arena *arena, const Tuning *tuning);

/* Returns how many columns of each row it has done. That is none if there is no code yet, if the
 * window does not suit it, or at a value that only the interpreter can handle. */
int64_t nest_run(const CpuKernel *kernel, const Scratch *scratch, const Work *work);
