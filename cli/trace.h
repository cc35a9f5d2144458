/* --trace FILE: a run's timeline, in the JSON that Perfetto and chrome://tracing open. */
#pragma once

#include "cli/job.h"

/* All zeros traces nothing. */
typedef struct Tracing {
  const char *path;
  graphrun_trace *trace;
  json_t *stages; /* what is shown beside each one's spans */
} Tracing;

/* Call it just before the run. Close the tracing whether or not this succeeds. */
bool tracing_open(Tracing *tracing, const Job *job, const Arguments *arguments, Error *error);
bool tracing_write(const Tracing *tracing, const Job *job, Error *error);
void tracing_close(Tracing *tracing);
