/* The hand-over from the interpreter to compiled code. Once a kernel has done enough work, its
 * library is looked for in the cache, and later compiled; when it is there, the next window uses
 * it. Any failure leaves the interpreter in charge. */
#pragma once

#include "backends/cpu/kernel.h"

/* Sets `kernel->promotion`, unless compiling is off or could gain nothing. */
void promotion_prepare(CpuKernel *kernel, Arena *arena, const Tuning *tuning);
/* Counts a window's work, and takes the next step if it is due. Safe from many threads. */
void promotion_advance(CpuKernel *kernel, const Walk *window);
void promotion_release(CpuKernel *kernel);
