/* The executor: runs a schedule on a team of threads. */
#pragma once

#include "core/tensor_io.h"
#include "scheduler/schedule.h"

/* Where an input or a result is during one run: in memory, unless its layout is streamed. */
typedef struct Endpoint {
  char *data;
  Source *source;
  Sink *sink;
  int64_t length; /* of an extract; starts as 0 */
  /* Where `data` is on a CUDA device: the caller's stream, the same throughout a run. The run's
   * work follows what the stream holds, and may still be in it when the run returns. */
  void *stream;
} Endpoint;

/* The calling thread must be in the default floating-point mode. */
bool execute(Schedule *schedule, const Endpoint *inputs, Endpoint *results,
             const graphrun_monitor *monitor, Error *error);
