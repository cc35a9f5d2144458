/* The filters that chunks pass through. The library would run them on one thread at a time, so we
 * run those that we can ourselves. */
#pragma once

#include "formats/hdf5/codecs.h"
#include "formats/hdf5/session.h"

typedef struct Filter {
  H5Z_filter_t id;
  const char *name;
  unsigned flags, *values;
  size_t value_count;
  H5Z_func_t plugin; /* if it is one that many threads may call */
} Filter;

/* In the order of writing. */
typedef struct Pipeline {
  Filter *filters;
  int count;
} Pipeline;

/* These two are for use within a session's work. The second says whether `pipeline_decode` can undo
 * every filter, and gives up, saying what to install, if not even the library can. */
void pipeline_describe(Pipeline *pipeline, hid_t creation);
bool pipeline_prepare(Pipeline *pipeline);

/* Undoes all filters but those whose bits are set in `skipped`. Frees `stored`. */
bool pipeline_decode(const Pipeline *pipeline, uint32_t skipped, Bytes stored, void *chunk,
                     size_t chunk_size, Error *error);
