/* Timelines of runs. */
#include "core/trace.h"

#include <stdlib.h>

#include "api/call.h"

graphrun_status graphrun_trace_create(size_t capacity, graphrun_trace **trace,
                                      graphrun_error *error) {
  ApiCall call;
  *trace = trace_create(capacity, api_enter(&call, error));
  return api_leave(&call, *trace != nullptr);
}

void graphrun_trace_free(graphrun_trace *trace) {
  free(trace);
}

graphrun_timeline graphrun_trace_timeline(const graphrun_trace *trace) {
  const size_t offered = trace->offered;
  const size_t count = offered < trace->capacity ? offered : trace->capacity;
  return (graphrun_timeline){trace->spans, count, offered - count};
}
