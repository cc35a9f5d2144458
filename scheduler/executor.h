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
} Endpoint;

/* The calling thread must be in the default floating-point mode. With endpoints on a CUDA device,
 * the work follows what the monitor's stream holds, and may still be in it on return. */
bool execute(Schedule *schedule, const Endpoint *inputs, Endpoint *results,
             const graphrun_monitor *monitor, Error *error);
