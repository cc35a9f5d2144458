#include "formats/hdf5/dataset.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* ---- Files and links ------------------------------------------------------------------------- */

typedef struct Opening {
  hid_t location, id;
  const char *name;
  char link[PATH_MAX]; /* the last external one that was followed */
} Opening;

/* The handle is to outlive the work, which is there only to name the place of a failure. */
static void open_path(void *context) {
  Opening *opening = context;
  opening->id = checked(h5.H5Fopen(opening->name, H5F_ACC_RDONLY, H5P_DEFAULT));
}

/* Data is read through our descriptor, from where the library says it is in its own. */
hid_t open_file(const char *path) {
  const InputFile *file = watched_file(path);
  Opening opening = {.name = path};
  within(path, open_path, &opening);
  held(opening.id);
  if (!path_check_unchanged(path, &file->info, session_arena()->error))
    arena_escape(session_arena());
  return opening.id;
}

static herr_t note_link(const char *, const char *, const char *file, const char *object,
                        unsigned *, hid_t, void *context) {
  Opening *opening = context;
  snprintf(opening->link, sizeof opening->link, "%s:%s", file, object);
  return 0;
}

static void follow_links(void *context) {
  Opening *opening = context;
  const hid_t access = held(h5.H5Pcreate(*h5.H5P_CLS_LINK_ACCESS_ID_g));
  checked(h5.H5Pset_elink_cb(access, note_link, opening));
  opening->id = checked(h5.H5Oopen(opening->location, opening->name, access));
}

hid_t open_object(hid_t location, const char *name, bool *missing) {
  Opening opening = {location, .name = name};
  if (attempt(nullptr, follow_links, &opening)) return held(opening.id);
  Arena *arena = session_arena();
  if (missing) *missing = !opening.link[0];
  if (opening.link[0]) error_prefix(arena->error, "its external link to %s", opening.link);
  arena_escape(arena);
}

/* ---- Datasets -------------------------------------------------------------------------------- */

/* Of the bytes that the library hands us for one element. */
static int64_t element_size(const StoredType *type) {
  return type->bytes ? type->bytes : dtype_size(type->dtype) / (type->half_pair ? 2 : 1);
}

int64_t dataset_chunk_bytes(const Dataset *dataset) {
  return shape_count(&dataset->chunk) * element_size(&dataset->type);
}

static void describe_chunks(Dataset *dataset) {
  Sizes sizes;
  Shape *chunk = &dataset->chunk;
  bool sound = checked(h5.H5Pget_chunk(dataset->creation, MAX_RANK, sizes.dims)) == chunk->rank;
  for (int axis = 0; sound && axis < chunk->rank; axis++)
    sound = (chunk->dims[axis] = (int64_t)sizes.dims[axis]) > 0;
  if (!sound || !shape_is_sane(chunk) ||
      shape_count(chunk) > UINT32_MAX / element_size(&dataset->type))
    give_up("is damaged: no dataset has chunks of that shape");
  unsigned options = 0;
  checked(h5.H5Pget_chunk_opts(dataset->creation, &options));
  dataset->bare_edges = options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS;
  pipeline_describe(&dataset->pipeline, dataset->creation);
}

Dataset *describe_dataset(hid_t object, const char *place) {
  const H5I_type_t kind = h5.H5Iget_type(object);
  if (kind != H5I_DATASET) give_up("is a %s, not a dataset", kind == H5I_GROUP ? "group" : "type");
  char path[PATH_MAX];
  checked(h5.H5Fget_name(object, path, sizeof path));
  Dataset *dataset = ARENA_NEW(session_arena(), Dataset, 1);
  dataset->place = place;
  dataset->file = watched_file(path);
  dataset->id = kept(object);
  dataset->creation = kept(held(h5.H5Dget_create_plist(object)));
  dataset->type = stored_type(held(h5.H5Dget_type(object)));
  kept(dataset->type.plain);
  dataset->shape = shape_of_space(held(h5.H5Dget_space(object)));
  dataset->layout = (H5D_layout_t)checked(h5.H5Pget_layout(dataset->creation));
  dataset->chunk = natural_chunk(&dataset->shape, element_size(&dataset->type));
  if (dataset->layout == H5D_CHUNKED) describe_chunks(dataset);
  return dataset;
}

Shape tensor_shape(const Dataset *dataset) {
  Shape shape = dataset->shape;
  if (!dataset->type.bytes) return shape;
  if (shape.rank == MAX_RANK) give_up("with its strings' bytes it exceeds rank %d", MAX_RANK);
  shape.dims[shape.rank++] = dataset->type.bytes;
  if (!shape_is_sane(&shape)) give_up("the shape %s is too large", shape_label(&shape).text);
  return shape;
}

/* To convert types, the library would clear a megabyte for every read, however small. */
static hid_t transfer_properties(const Dataset *dataset) {
  enum { CONVERSION_BYTES = 32 << 10 };
  if (dataset->type.bytes) return H5P_DEFAULT; /* one string may be larger */
  const hid_t transfer = held(h5.H5Pcreate(*h5.H5P_CLS_DATASET_XFER_ID_g));
  checked(h5.H5Pset_buffer(transfer, CONVERSION_BYTES, nullptr, nullptr));
  return transfer;
}

/* A dataset that has no fill value leaves what was never written as it finds it. */
void dataset_read_box(const Dataset *dataset, const Window *box, void *chunk) {
  Shape counts;
  Window corner;
  window_shape(box, &counts);
  window_whole(&counts, &corner);
  memset(chunk, 0, (size_t)dataset_chunk_bytes(dataset));
  checked(h5.H5Dread(dataset->id, dataset->type.plain, space_with_box(&dataset->chunk, &corner),
                     space_with_box(&dataset->shape, box), transfer_properties(dataset), chunk));
}
