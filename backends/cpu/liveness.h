/* What becomes of a cursor's elements from step `first` on, and so what compiled code must keep. */
#pragma once

#include "backends/cpu/kernel.h"

/* Whether a step reads them. */
bool steps_read(const CpuKernel *kernel, int cursor, int first);
/* Whether a step does, or the driver for a store or the fault. */
bool is_read_later(const CpuKernel *kernel, int cursor, int first);
/* Whether no step or store reads or replaces them. */
bool is_left_alone(const CpuKernel *kernel, int cursor, int first);
