#include "formats/hdf5/filters.h"

#include <stdlib.h>
#include <string.h>

#include "formats/hdf5/plugins.h"

void pipeline_describe(Pipeline *pipeline, hid_t creation) {
  enum { MOST_VALUES = 256, LONGEST_NAME = 64 };
  Arena *arena = session_arena();
  pipeline->count = (int)checked(h5.H5Pget_nfilters(creation));
  pipeline->filters = ARENA_NEW(arena, Filter, pipeline->count);
  for (int i = 0; i < pipeline->count; i++) {
    Filter *filter = &pipeline->filters[i];
    unsigned values[MOST_VALUES];
    char name[LONGEST_NAME] = "";
    filter->value_count = MOST_VALUES;
    filter->id = (H5Z_filter_t)checked(h5.H5Pget_filter2(creation, (unsigned)i, &filter->flags,
                                                         &filter->value_count, values, sizeof name,
                                                         name, nullptr));
    if (filter->value_count > MOST_VALUES) give_up("a filter has over %d settings", MOST_VALUES);
    filter->values = arena_copy(arena, values, filter->value_count * sizeof *values);
    filter->name = arena_substring(arena, name, strcspn(name, ";:"));
  }
}

static bool is_ours(const Filter *filter) {
  return filter->id == H5Z_FILTER_DEFLATE || filter->id == H5Z_FILTER_SHUFFLE ||
         filter->id == H5Z_FILTER_FLETCHER32;
}

bool pipeline_prepare(Pipeline *pipeline) {
  bool decodable = true;
  for (Filter *filter = pipeline->filters; filter < pipeline->filters + pipeline->count; filter++)
    if (!is_ours(filter)) decodable &= (filter->plugin = find_plugin(filter)) != nullptr;
  return decodable;
}

/* An old plugin may pass on what it does not know, as bitshuffle before 0.4 does with zstd. */
static bool refuse_for_plugin(const Filter *filter, Error *error) {
  return FAIL(error, GRAPHRUN_ERROR_FILE, "is damaged, or needs a newer %s plugin; %s",
              filter->name, plugin_advice);
}

static bool call_plugin(const Filter *filter, Bytes *bytes, Error *error) {
  size_t capacity = bytes->size;
  void *data = bytes->data;
  bytes->size = filter->plugin(filter->flags | H5Z_FLAG_REVERSE, filter->value_count,
                               filter->values, bytes->size, &capacity, &data);
  bytes->data = data;
  return bytes->size || refuse_for_plugin(filter, error);
}

/* The last filter to be undone writes into `chunk`, where it can. Before that, the data may be a
 * little larger than a chunk, with a checksum or the framing of what would not compress. */
static bool undo(const Filter *filter, Bytes *bytes, Bytes chunk, bool last, Error *error) {
  if (filter->id == H5Z_FILTER_FLETCHER32) return strip_checksum(bytes, error);
  if (filter->plugin) return call_plugin(filter, bytes, error);
  Bytes to = chunk;
  if (!last && !make_room(&to, chunk.size + chunk.size / 8 + 1024, error)) return false;
  const size_t width = filter->value_count == 1 ? filter->values[0] : 0;
  const bool undone = filter->id == H5Z_FILTER_DEFLATE ? inflate_chunk(*bytes, &to, error)
                                                       : unshuffle(width, *bytes, &to, error);
  free(bytes->data);
  *bytes = to;
  return undone;
}

static bool check_size(const Pipeline *pipeline, size_t size, size_t expected, Error *error) {
  if (size == expected) return true;
  for (int i = 0; i < pipeline->count; i++)
    if (pipeline->filters[i].plugin) return refuse_for_plugin(&pipeline->filters[i], error);
  return FAIL_DAMAGED(error, "it decodes to %zu bytes, not %zu", size, expected);
}

bool pipeline_decode(const Pipeline *pipeline, uint32_t skipped, Bytes stored, void *chunk,
                     size_t chunk_size, Error *error) {
  bool ok = true;
  for (int i = pipeline->count - 1; ok && i >= 0; i--)
    if (!(skipped >> i & 1))
      ok = undo(&pipeline->filters[i], &stored, (Bytes){chunk, chunk_size}, i == 0, error);
  ok = ok && check_size(pipeline, stored.size, chunk_size, error);
  if (stored.data == chunk) return ok;
  if (ok) memcpy(chunk, stored.data, chunk_size);
  free(stored.data);
  return ok;
}
