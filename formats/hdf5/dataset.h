/* Opening a dataset to read it. For use within a session's work. */
#pragma once

#include "formats/hdf5/filters.h"
#include "formats/hdf5/types.h"

typedef struct Mapping Mapping;

/* Its handles are kept, and its memory is the session's. */
typedef struct Dataset {
  const char *place; /* FILE:NAME, for messages */
  InputFile *file;   /* that holds it, which after an external link is another */
  hid_t id, creation;
  StoredType type;
  Shape shape;
  H5D_layout_t layout;
  Shape chunk; /* what is read as one piece */
  Pipeline pipeline;
  bool raw_chunks;   /* we can decode its chunks, outside the lock */
  bool bare_edges;   /* ...but for those at its edges, which have no filters */
  Mapping *mappings; /* of a virtual dataset, if each of its chunks is one of a source */
  int mapping_count;
} Dataset;

/* A held handle. */
hid_t open_file(const char *path);
/* A held handle. A failure names the external link that leads nowhere; if it is not that,
 * `missing`, unless null, is set. */
hid_t open_object(hid_t location, const char *name, bool *missing);
Dataset *describe_dataset(hid_t object, const char *place);
/* Its shape as it reads: a string is one more axis. */
Shape tensor_shape(const Dataset *dataset);

/* Has the library read a box into the start of a buffer that has the shape of a chunk. */
void dataset_read_box(const Dataset *dataset, const Window *box, void *chunk);
int64_t dataset_chunk_bytes(const Dataset *dataset);
