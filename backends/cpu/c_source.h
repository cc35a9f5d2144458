/* The emitter's C dialect. Each run of steps between two calls of a library or a gather becomes
 * one loop, a segment, whose intermediates stay in registers. It reads and writes the very cursors
 * that those steps would have, so the block driver serves both tiers, and a library's routines are
 * the interpreter's own. */
#pragma once

#include "backends/cpu/source/segment.h"

typedef struct CSource {
  Text text;
  Segment *segments;
  int segment_count;
} CSource;

void c_source_write(CSource *source, Arena *arena, const CpuKernel *kernel);

/* Whether the last segment is what writes a store's records. */
bool c_source_can_stream(const CpuKernel *kernel, const CSource *source, int store);

/* Whether one segment would do all the steps, and report any fault itself. */
bool c_source_is_one_loop(const CpuKernel *kernel);
