/* Writes the C function of one segment: loops over slices, rows, spans and their elements. */
#pragma once

#include "backends/cpu/kernel.h"
#include "core/text.h"

/* The steps [first, end). The Loop of segment n is called `segment_n`, and takes the block driver's
 * signals in place of `uses`. It also prefetches. */
typedef struct Segment {
  int first, end;
  bool reports_fault; /* by SIGNAL_REDO alone */
} Segment;

/* Fills in the flags of `written`. */
void segment_write(Text *text, const CpuKernel *kernel, Segment *written, int number);
