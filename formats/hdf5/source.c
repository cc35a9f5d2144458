/* A dataset as a source: in place if it is contiguous, and else chunk by chunk. */
#include <stdlib.h>
#include <string.h>

#include "formats/dense_source.h"
#include "formats/hdf5/attributes.h"
#include "formats/hdf5/chunks.h"
#include "formats/hdf5/half_pairs.h"
#include "formats/hdf5/reading.h"
#include "formats/hdf5/storage.h"
#include "formats/tiles.h"

enum {
  DEFAULT_CACHE_BYTES = 64 << 20,
  CACHE_SHARES = 2 /* a run seldom has more inputs whose chunks are needed twice */
};

typedef struct Hdf5Source {
  Source source;
  Session session;
  Dataset *dataset;
  int64_t offset;     /* of a contiguous dataset in its file */
  TileReader *chunks; /* of any other */
} Hdf5Source;

static bool decode_chunk(Source *source, const Window *box, void *chunk, Error *error) {
  Hdf5Source *hdf5 = (Hdf5Source *)source;
  Window elements = *box;
  elements.rank = hdf5->dataset->shape.rank;
  return read_chunk(&hdf5->session, hdf5->dataset, &elements, chunk, error);
}

static bool hdf5_read(Source *source, const Window *region, void *data, Error *error) {
  const Hdf5Source *hdf5 = (Hdf5Source *)source;
  return hdf5->chunks
             ? tile_reader_read(hdf5->chunks, region, data, error)
             : dense_read_region(hdf5->dataset->file, hdf5->offset, source, region, data, error);
}

static bool hdf5_check_unchanged(Source *source, Error *error) {
  return session_check_unchanged(&((Hdf5Source *)source)->session, error);
}

static void hdf5_close(Source *source) {
  Hdf5Source *hdf5 = (Hdf5Source *)source;
  tile_reader_free(hdf5->chunks);
  session_close(&hdf5->session);
  free(hdf5);
}

static const SourceMethods hdf5_methods = {hdf5_read, hdf5_check_unchanged, hdf5_close};

/* ---- Opening --------------------------------------------------------------------------------- */

typedef struct Opening {
  Hdf5Source *hdf5;
  const SourceRequest *request;
  hid_t file;
  const char *name, *place;
  bool missing;
} Opening;

/* Whether the elements lie, just as we want them, at one offset in the file. */
static bool find_contiguous(const Dataset *dataset, int64_t *offset) {
  if (dataset->layout != H5D_CONTIGUOUS || !dataset->type.is_plain ||
      h5.H5Pget_external_count(dataset->creation) || !h5.H5Dget_storage_size(dataset->id))
    return false;
  *offset = (int64_t)h5.H5Dget_offset(dataset->id);
  return *offset >= 0;
}

static void read_in_place(Hdf5Source *hdf5, const DenseLayout *layout, bool map) {
  InputFile *file = hdf5->dataset->file;
  Arena *arena = session_arena();
  if (!dense_check_layout(file->path, file->size, layout, arena->error)) arena_escape(arena);
  const char *mapping = map && !hdf5->dataset->type.half_pair ? input_file_map(file) : nullptr;
  hdf5->offset = layout->offset;
  hdf5->source.memory = mapping ? mapping + layout->offset : nullptr;
}

static void read_by_chunks(Hdf5Source *hdf5, int64_t cache_bytes) {
  const Shape *chunk = &hdf5->dataset->chunk;
  Arena *arena = session_arena();
  memcpy(hdf5->source.tile, chunk->dims, (size_t)chunk->rank * sizeof *chunk->dims);
  hdf5->chunks = tile_reader_create(&hdf5->source, decode_chunk,
                                    cache_bytes ? cache_bytes / CACHE_SHARES : DEFAULT_CACHE_BYTES,
                                    arena->error);
  if (!hdf5->chunks) arena_escape(arena);
}

static void describe_source(void *context) {
  Opening *opening = context;
  Hdf5Source *hdf5 = opening->hdf5;
  const hid_t object = open_object(opening->file, opening->name, &opening->missing);
  Dataset *dataset = hdf5->dataset = describe_dataset(object, opening->place);
  prepare_storage(dataset);
  const StoredType *type = &dataset->type;
  DenseLayout layout = {type->half_pair ? GRAPHRUN_UINT32 : type->dtype, tensor_shape(dataset),
                        .big_endian = type->big_endian};
  dense_describe(&layout, &hdf5->source);
  hdf5->source.methods = &hdf5_methods;
  hdf5->source.path = dataset->place;
  hdf5->source.nodata = type->bytes ? nullptr : read_nodata(object);
  if (find_contiguous(dataset, &layout.offset))
    read_in_place(hdf5, &layout, opening->request->map);
  else
    read_by_chunks(hdf5, opening->request->cache_bytes);
}

/* The whole file is searched only if no name is given, or to say what was meant. */
static void open_source(void *context) {
  Opening *opening = context;
  const SourceRequest *request = opening->request;
  Arena *arena = session_arena();
  opening->file = open_file(request->path);
  opening->name = request->member ? request->member : choose_dataset(opening->file, request);
  opening->place = arena_printf(arena, "%s:%s", request->path, opening->name);
  if (attempt(opening->place, describe_source, opening)) return;
  const Error failure = *arena->error;
  if (opening->missing) choose_dataset(opening->file, request);
  *arena->error = failure;
  arena_escape(arena);
}

Source *hdf5_open(const SourceRequest *request, Error *error) {
  Hdf5Source *hdf5 = allocate(sizeof *hdf5, error);
  if (!hdf5) return nullptr;
  if (!session_run(&hdf5->session, nullptr, open_source, &(Opening){hdf5, request}, error)) {
    hdf5_close(&hdf5->source);
    return nullptr;
  }
  return hdf5->dataset->type.half_pair ? widen_half_pairs(&hdf5->source, error) : &hdf5->source;
}
