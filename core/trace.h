/* A timeline: spans of time on named tracks, such as a worker or a device's queue.
 *
 * A run's trace is that of its monitor. Where it is null, each call here is one test of a pointer.
 * Any thread may record, without a lock; a full trace counts what it drops. */
#pragma once

#include "core/error.h"

typedef graphrun_trace Trace;
typedef graphrun_span Span;

struct graphrun_trace {
  int64_t origin; /* on the clock */
  size_t capacity;
  _Atomic size_t offered;
  Span spans[];
};

/* To free; null on failure. */
Trace *trace_create(size_t capacity, Error *error);

int64_t trace_clock(void);
void trace_append(Trace *trace, const Span *span);

static inline Trace *trace_of(const graphrun_monitor *monitor) {
  return monitor ? monitor->trace : nullptr;
}

/* Nanoseconds since the trace was made. */
static inline int64_t trace_now(const Trace *trace) {
  return trace ? trace_clock() - trace->origin : 0;
}

/* The span's texts are not copied, so they must be static or the graph's. */
static inline void trace_record(Trace *trace, Span span) {
  if (trace) trace_append(trace, &span);
}
