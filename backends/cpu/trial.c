#include "backends/cpu/trial.h"

#include <stdlib.h>
#include <string.h>

enum { GROUPS = 8, TRIES = 5, CLOCK_NOISE = 60 /* nanoseconds */ };

/* A nest does these too. */
static void run_folds(const CpuKernel *kernel, const Cursor *cursors) {
  for (int i = 0; kernel->nests && i < kernel->stage->store_count; i++) {
    const Store *store = &kernel->stage->stores[i];
    const FoldStep fold = kernel->steps.folds[i];
    const Cursor terms = cursors[kernel->steps.sources[i]];
    for (size_t group = 0; store->kind == STORE_FOLD && group < GROUPS; group++)
      fold.loop(cursors[store->access].at, FOLD_LANES, 0, terms.at + group * terms.stride, GROUP,
                &(FoldExtras){fold.k});
  }
}

/* Of the interpreter, if there is nothing `compiled`. */
static int64_t shortest_time(const CpuKernel *kernel, Loop *compiled, Segment segment,
                             const Cursor *cursors) {
  const Step *steps = kernel->steps.steps;
  int64_t shortest = INT64_MAX;
  for (int try = 0, signals[SIGNAL_COUNT] = {}; try < TRIES; try++) {
    const int64_t start = trace_clock();
    if (compiled) {
      compiled(GROUPS, cursors, signals);
    } else {
      for (int i = segment.first; i < segment.end; i++)
        steps[i].loop(GROUPS, cursors, steps[i].uses);
      run_folds(kernel, cursors);
    }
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
  const int64_t ours = shortest_time(kernel, compiled, segment, cursors);
  const int64_t theirs = shortest_time(kernel, nullptr, segment, cursors);
  free(cursors);
  return ours <= theirs * 3 / 2 + CLOCK_NOISE;
}
