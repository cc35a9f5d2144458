#include "formats/hdf5/mapping.h"

/* A box of a virtual dataset that is a box of a source. Their last axes correspond. */
struct Mapping {
  const Dataset *source;
  Range *box;
  int64_t *source_start;
};

static bool same_counts(const Window *to, const Window *from) {
  const int extra = to->rank - from->rank;
  for (int axis = 0; extra >= 0 && axis < from->rank; axis++)
    if (range_count(to->axes[extra + axis]) != range_count(from->axes[axis])) return false;
  return extra >= 0 && window_count(to) == window_count(from);
}

bool add_mapping(Dataset *dataset, const Dataset *source, const Window *to, const Window *from) {
  if (!same_counts(to, from)) return false;
  Arena *arena = session_arena();
  Mapping *mapping = ARENA_PUSH(arena, dataset->mappings, dataset->mapping_count);
  *mapping = (Mapping){source, arena_copy(arena, to->axes, (size_t)to->rank * sizeof(Range)),
                       ARENA_NEW(arena, int64_t, from->rank)};
  for (int axis = 0; axis < from->rank; axis++)
    mapping->source_start[axis] = from->axes[axis].start;
  return true;
}

/* A source's chunk, with axes of size 1 before it to reach a rank. */
static Shape chunk_at_rank(const Dataset *source, int rank) {
  Shape chunk = {rank};
  for (int axis = 0, own = source->shape.rank - rank; axis < rank; axis++, own++)
    chunk.dims[axis] = own < 0 ? 1 : source->chunk.dims[own];
  return chunk;
}

static bool maps_whole_chunks(const Dataset *dataset, const Mapping *mapping) {
  const Dataset *source = mapping->source;
  const int rank = dataset->shape.rank, extra = rank - source->shape.rank;
  const Shape chunk = chunk_at_rank(source, rank);
  bool whole = source->raw_chunks && shape_equal(&chunk, &dataset->chunk) &&
               h5.H5Tequal(source->type.plain, dataset->type.plain) > 0 && dataset->type.is_plain;
  for (int axis = extra; whole && axis < rank; axis++) {
    const Range range = mapping->box[axis];
    const int64_t size = source->chunk.dims[axis - extra];
    whole = range.start % size == 0 && mapping->source_start[axis - extra] % size == 0 &&
            (range.end % size == 0 || range.end == dataset->shape.dims[axis]);
  }
  return whole;
}

/* Even where the library has to read them, pieces like the sources' chunks decode few twice. */
void settle_mappings(Dataset *dataset, const Dataset *any_source, bool complete) {
  if (any_source && any_source->pipeline.count)
    dataset->chunk = chunk_at_rank(any_source, dataset->shape.rank);
  for (int i = 0; complete && i < dataset->mapping_count; i++)
    complete = maps_whole_chunks(dataset, &dataset->mappings[i]);
  if (!complete) dataset->mapping_count = 0;
}

static bool covers(const Mapping *mapping, const Window *box) {
  for (int axis = 0; axis < box->rank; axis++)
    if (box->axes[axis].start < mapping->box[axis].start ||
        box->axes[axis].start >= mapping->box[axis].end)
      return false;
  return true;
}

/* Where mappings overlap, the last one counts. */
const Dataset *find_chunk(const Dataset *dataset, const Window *box, Window *stored_box) {
  int number = dataset->mapping_count - 1;
  while (number >= 0 && !covers(&dataset->mappings[number], box)) number--;
  *stored_box = *box;
  if (number < 0) return dataset;
  const Mapping *mapping = &dataset->mappings[number];
  stored_box->rank = mapping->source->shape.rank;
  for (int own = 0, axis = box->rank - stored_box->rank; axis < box->rank; own++, axis++) {
    const int64_t shift = mapping->source_start[own] - mapping->box[axis].start;
    stored_box->axes[own] = (Range){box->axes[axis].start + shift, box->axes[axis].end + shift, 1};
  }
  return mapping->source;
}
