/* This machine's limit for a job: the time to move its bytes and compute nothing. */
#pragma once

#include "cli/failure.h"

typedef struct Traffic {
  size_t read_bytes, written_bytes;
  int threads;
} Traffic;

bool measure_memory_limit(const Traffic *traffic, double *seconds, Error *error);
