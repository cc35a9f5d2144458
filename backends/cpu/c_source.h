/* The emitter's C dialect. Each run of steps between two calls of a library or a gather becomes
 * one loop, a segment, whose intermediates stay in registers. It reads and writes the very cursors
 * that those steps would have, so the block driver serves both tiers, and a library's routines are
 * the interpreter's own. */
#pragma once

#include "backends/cpu/kernel.h"
#include "core/text.h"

/* The steps [first, end). The Loop of segment n is called `segment_n`. */
typedef struct Segment {
  int first, end;
  bool reports_fault; /* by SIGNAL_REDO alone */
} Segment;

typedef struct CSource {
  Text text;
  Segment *segments;
  int segment_count;

} CSource;

/* A segment takes the block driver's signals in place of `uses`. It also prefetches. */
void c_source_write(CSource *source, Arena *arena, const CpuKernel *kernel);

/* Whether the last segment is what writes a store's records. */
bool c_source_can_stream(const CpuKernel *kernel, const CSource *source, int store);
