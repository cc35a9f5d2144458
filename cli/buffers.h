/* Whole tensors in memory, for --random and bench. */
#pragma once

#include "cli/job.h"

enum { CACHE_LINE_BYTES = 64 };

size_t type_bytes(const graphrun_type *type);

/* Untouched memory to free, starting on a cache line; or null. */
void *allocate_aligned(size_t bytes);

/* Makes the port's tensor a buffer in C order, whose contents are yet to be written. */
bool port_allocate(const Port *port, Error *error);

/* Makes an input's tensor a buffer in C order, which holds the contents of its file. */
bool port_load(const Port *input, Error *error);
