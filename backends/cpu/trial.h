/* A compiler that fails to vectorise a loop makes it many times slower than the interpreter, and
 * says nothing. So each segment is timed once beside the steps that it would replace. */
#pragma once

#include "backends/cpu/c_source.h"

bool segment_keeps_up(const CpuKernel *kernel, Loop *compiled, Segment segment);
