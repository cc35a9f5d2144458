#include "backends/cpu/trial.h"

#include <stdlib.h>
#include <string.h>

enum { GROUPS = 4, TRIES = 5, CLOCK_NOISE = 60 /* nanoseconds */ };

static int64_t shortest_time(const Step *steps, int count, const Cursor *cursors) {
  int64_t shortest = INT64_MAX;
  for (int try = 0; try < TRIES; try++) {
    const int64_t start = trace_clock();
    for (const Step *step = steps; step < steps + count; step++)
      step->loop(GROUPS, cursors, step->uses);
    shortest = min64(shortest, trace_clock() - start);
  }
  return shortest;
}

static size_t room_for(const Place *place) {
  return (size_t)place->size * GROUPS * GROUP;
}

/* Every operand is zeros, on which no step traps or is slow. */
bool segment_keeps_up(const CpuKernel *kernel, Loop *compiled, Segment segment) {
  const Steps *steps = &kernel->steps;
  size_t used = (size_t)round_up(cursor_table_bytes(kernel), CACHE_LINE), bytes = used;
  for (int i = 0; i < steps->cursor_count; i++) bytes += room_for(&steps->places[i]);
  Cursor *cursors = aligned_alloc(CACHE_LINE, bytes);
  if (!cursors) return false;
  memset(cursors, 0, bytes);
  for (int i = 0; i < steps->cursor_count; used += room_for(&steps->places[i++])) {
    const Place *place = &steps->places[i];
    cursors[i] = place->constant ? (Cursor){(char *)place->constant, 0}
                                 : (Cursor){(char *)cursors + used, (size_t)place->size * GROUP};
  }
  int signals[SIGNAL_COUNT] = {0};
  const int64_t ours = shortest_time(&(Step){compiled, signals}, 1, cursors);
  const int64_t theirs =
      shortest_time(steps->steps + segment.first, segment.end - segment.first, cursors);
  free(cursors);
  return ours <= theirs * 3 / 2 + CLOCK_NOISE;
}
