/* The emitter's C dialect. Each run of steps between two calls of a routine or a gather becomes
 * one loop, a segment, whose intermediates stay in registers. It reads and writes the very cursors
 * that those steps would have, so the block driver serves both tiers, and the routines, whose bits
 * depend on the library, are the interpreter's own. */
#pragma once

#include "backends/cpu/kernel.h"
#include "core/text.h"

/* The steps [first, end). The Loop of segment n is called `segment_n`. */
typedef struct Segment {
  int first, end;
} Segment;

typedef struct CSource {
  Text text;
  Segment *segments;
  int segment_count;
} CSource;

/* A segment takes no cursor numbers in `uses`. Instead, uses[0] has a bit for each store that it
 * should stream to its cursor, which must then be aligned for that. It also prefetches. */
void c_source_write(CSource *source, Arena *arena, const CpuKernel *kernel);

/* Whether the last segment is what writes a store's records. */
bool c_source_can_stream(const CpuKernel *kernel, const CSource *source, int store);
