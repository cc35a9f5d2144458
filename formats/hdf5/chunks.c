#include "formats/hdf5/chunks.h"

#include <stdlib.h>

#include "formats/hdf5/mapping.h"

typedef struct Fetch {
  const Dataset *dataset;
  Window box;
  void *chunk;
  Bytes stored; /* no data if `chunk` is filled already */
  uint32_t skipped;
} Fetch;

/* False if the chunk was never written, or if anything is amiss that the library had better name.
 */
static bool fetch_stored(Fetch *fetch) {
  const Dataset *dataset = fetch->dataset;
  const Sizes start = start_of_box(&fetch->box);
  hsize_t size = 0;
  if (h5.H5Dget_chunk_storage_size(dataset->id, start.dims, &size) < 0 || size == 0) return false;
  if (size > (hsize_t)dataset->file->size) give_up("is damaged: it is larger than the file");
  void *to = fetch->chunk;
  if (dataset->pipeline.count || size != (hsize_t)dataset_chunk_bytes(dataset)) {
    fetch->stored = (Bytes){to = malloc(size), size};
    if (!to) arena_fail_no_memory(session_arena());
  }
  if (h5.H5Dread_chunk(dataset->id, H5P_DEFAULT, start.dims, &fetch->skipped, to) >= 0) return true;
  free(fetch->stored.data);
  fetch->stored.data = nullptr;
  return false;
}

static void fetch_or_read(void *context) {
  Fetch *fetch = context;
  const Dataset *dataset = fetch->dataset;
  const bool bare = dataset->bare_edges && window_count(&fetch->box) < shape_count(&dataset->chunk);
  if (!dataset->raw_chunks || bare || !fetch_stored(fetch))
    dataset_read_box(dataset, &fetch->box, fetch->chunk);
}

static bool blame_chunk(const Fetch *fetch, Error *error) {
  Shape start = {fetch->box.rank};
  for (int axis = 0; axis < start.rank; axis++) start.dims[axis] = fetch->box.axes[axis].start;
  error_prefix(error, "%s: the chunk at %s", fetch->dataset->place, shape_label(&start).text);
  return false;
}

bool read_chunk(Session *session, const Dataset *dataset, const Window *box, void *chunk,
                Error *error) {
  Fetch fetch = {.chunk = chunk};
  fetch.dataset = dataset = find_chunk(dataset, box, &fetch.box);
  if (!session_run(session, nullptr, fetch_or_read, &fetch, error))
    return blame_chunk(&fetch, error);
  return !fetch.stored.data ||
         pipeline_decode(&dataset->pipeline, fetch.skipped, fetch.stored, chunk,
                         (size_t)dataset_chunk_bytes(dataset), error) ||
         blame_chunk(&fetch, error);
}
