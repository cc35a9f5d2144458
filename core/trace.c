#include "core/trace.h"

#include <stdatomic.h>
#include <time.h>

int64_t trace_clock(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* Pages that no span reaches are never touched. */
Trace *trace_create(size_t capacity, Error *error) {
  const size_t most = (PTRDIFF_MAX - sizeof(Trace)) / sizeof(Span);
  if (capacity > most) capacity = most;
  Trace *trace = allocate(sizeof *trace + capacity * sizeof(Span), error);
  if (!trace) return nullptr;
  trace->origin = trace_clock();
  trace->capacity = capacity;
  return trace;
}

void trace_append(Trace *trace, const Span *span) {
  const size_t place = atomic_fetch_add_explicit(&trace->offered, 1, memory_order_relaxed);
  if (place < trace->capacity) trace->spans[place] = *span;
}
