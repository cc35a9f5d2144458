/* Outputs go into a draft that starts as a copy of the target. The library lays each dataset out;
 * workers then write a contiguous one in place, and compress the chunks of any other. */
#include "formats/hdf5/writing.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#include "formats/codec.h"
#include "formats/dense_sink.h"
#include "formats/file_error.h"
#include "formats/hdf5/attributes.h"
#include "formats/hdf5/draft.h"
#include "formats/hdf5/filters.h"
#include "formats/nodata_tag.h"
#include "formats/tiles.h"

typedef struct Output Output;

typedef struct Member {
  Sink sink; /* for the tile writer */
  Output *output;
  const SinkRequest *request;
  int level; /* of deflate; 0 for none */
  hid_t dataset;
  int64_t offset; /* if it is contiguous */
  TileWriter *chunks;
  int64_t length; /* so far, if that is variable */
} Member;

struct Output {
  Container container;
  Session session;
  Draft draft;
  InputFile *earlier; /* locked against the library's writers */
  hid_t file;
  int count;
  Member members[];
};

static bool is_chunked(const Member *member) {
  const SinkRequest *request = member->request;
  return request->variable_length ||
         (member->level && request->shape.rank && shape_count(&request->shape));
}

/* A write that failed is the cause of whatever the library has made of it since. */
static void check_draft(const Output *output) {
  if (!output->draft.failed) return;
  *session_arena()->error = output->draft.failure;
  arena_escape(session_arena());
}

/* ---- Filling datasets ------------------------------------------------------------------------ */

typedef struct Chunk {
  Member *member;
  const Window *box;
  const void *data;
  size_t size;
} Chunk;

static void grow(Member *member, int64_t length) {
  if (!member->request->variable_length || length <= member->length) return;
  checked(h5.H5Dset_extent(member->dataset, &(hsize_t){(hsize_t)length}));
  member->length = length;
}

static void store_chunk(void *context) {
  const Chunk *chunk = context;
  Member *member = chunk->member;
  check_draft(member->output);
  grow(member, min64(chunk->box->axes[0].end, member->request->shape.dims[0]));
  checked(h5.H5Dwrite_chunk(member->dataset, H5P_DEFAULT, 0, start_of_box(chunk->box).dims,
                            chunk->size, chunk->data));
}

static bool encode_chunk(Sink *sink, const Window *box, const void *data, Error *error) {
  Member *member = (Member *)sink;
  const size_t element_size = (size_t)dtype_size(member->request->dtype);
  Chunk chunk = {member, box, data, element_size};
  for (int axis = 0; axis < box->rank; axis++) chunk.size *= (size_t)sink->tile[axis];
  Bytes deflated = {};
  if (member->level) {
    if (!deflate_chunk(data, chunk.size, element_size, member->level, &deflated, error))
      return false;
    chunk = (Chunk){member, box, deflated.data, deflated.size};
  }
  const bool stored = session_run(&member->output->session, nullptr, store_chunk, &chunk, error);
  free(deflated.data);
  return stored;
}

static bool output_write(Container *container, int number, const Window *region, const void *data,
                         Error *error) {
  const Member *member = &((Output *)container)->members[number];
  return member->chunks
             ? tile_writer_write(member->chunks, region, data, error)
             : dense_write_region(container->file, member->offset, member->request->dtype,
                                  &member->request->shape, region, data, error);
}

static void output_tile(const Container *container, int number, int64_t *tile) {
  const Sink *sink = &((const Output *)container)->members[number].sink;
  memcpy(tile, sink->tile, sizeof sink->tile);
}

/* ---- Finishing ------------------------------------------------------------------------------- */

static void flush_file(void *context) {
  Output *output = context;
  check_draft(output);
  checked(h5.H5Fflush(output->file, H5F_SCOPE_LOCAL));
}

static bool output_finish(Container *container, Error *error) {
  Output *output = (Output *)container;
  for (const Member *member = output->members; member < output->members + output->count; member++)
    if (member->chunks && !tile_writer_flush(member->chunks, error)) return false;
  if (!session_run(&output->session, nullptr, flush_file, output, error)) return false;
  session_close(&output->session);
  if (output->draft.failed) *error = output->draft.failure;
  return !output->draft.failed && output_file_finish(container->file, output->draft.size, error);
}

static void output_close(Container *container) {
  Output *output = (Output *)container;
  session_close(&output->session);
  for (int i = 0; i < output->count; i++) tile_writer_free(output->members[i].chunks);
  input_file_close(output->earlier);
  output_file_close(container->file);
  free(output);
}

static const ContainerMethods output_methods = {output_write, output_finish, output_close,
                                                output_tile};

/* ---- Making datasets ------------------------------------------------------------------------- */

static herr_t refuse_link(const char *, const char *, const char *, const char *, unsigned *, hid_t,
                          void *met) {
  *(bool *)met = true;
  return -1;
}

/* What a name leads to within this file: H5I_BADID if nothing. */
static H5I_type_t kind_at(hid_t file, const char *name) {
  bool external = false;
  const hid_t access = held(h5.H5Pcreate(*h5.H5P_CLS_LINK_ACCESS_ID_g));
  checked(h5.H5Pset_elink_cb(access, refuse_link, &external));
  const hid_t object = h5.H5Oopen(file, name, access);
  if (external) give_up("leads through an external link; name the file that it leads to instead");
  return object < 0 ? H5I_BADID : h5.H5Iget_type(held(object));
}

static void remove_earlier(void *context) {
  const Member *member = context;
  const hid_t file = member->output->file;
  const char *name = member->request->member;
  const H5I_type_t kind = kind_at(file, name);
  if (kind == H5I_GROUP) give_up("is a group, and replacing it would lose its members");
  if (h5.H5Lexists(file, name, H5P_DEFAULT) > 0) checked(h5.H5Ldelete(file, name, H5P_DEFAULT));
}

static void check_name_is_free(hid_t file, const char *name) {
  if (kind_at(file, name) != H5I_BADID) give_up("another output of the run has that place");
  for (const char *slash = name; (slash = strchr(slash + 1, '/'));) {
    const char *group = arena_substring(session_arena(), name, (size_t)(slash - name));
    const hid_t object = h5.H5Oopen(file, group, H5P_DEFAULT);
    if (object < 0) return;
    if (h5.H5Iget_type(held(object)) != H5I_GROUP) give_up("'%s' is not a group", group);
  }
}

static void choose_chunks(Member *member, hid_t creation) {
  const SinkRequest *request = member->request;
  const Shape chunk = natural_chunk(&request->shape, dtype_size(request->dtype));
  memcpy(member->sink.tile, chunk.dims, sizeof chunk.dims);
  checked(h5.H5Pset_chunk(creation, chunk.rank, sizes_of_shape(&chunk).dims));
  if (member->level && dtype_size(request->dtype) > 1) checked(h5.H5Pset_shuffle(creation));
  if (member->level) checked(h5.H5Pset_deflate(creation, (unsigned)member->level));
  Arena *arena = session_arena();
  member->chunks = tile_writer_create(&member->sink, request->dtype, &request->shape, encode_chunk,
                                      arena->error);
  if (!member->chunks) arena_escape(arena);
}

static hid_t creation_properties(Member *member) {
  const hid_t creation = held(h5.H5Pcreate(*h5.H5P_CLS_DATASET_CREATE_ID_g));
  checked(h5.H5Pset_obj_track_times(creation, false));
  if (is_chunked(member)) {
    choose_chunks(member, creation);
  } else {
    checked(h5.H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
    checked(h5.H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  }
  return creation;
}

static void create_dataset(void *context) {
  Member *member = context;
  const SinkRequest *request = member->request;
  const hid_t file = member->output->file;
  check_name_is_free(file, request->member);
  const hid_t linking = held(h5.H5Pcreate(*h5.H5P_CLS_LINK_CREATE_ID_g));
  checked(h5.H5Pset_create_intermediate_group(linking, true));
  checked(h5.H5Pset_char_encoding(linking, H5T_CSET_UTF8));
  const hid_t space = request->variable_length
                          ? held(h5.H5Screate_simple(1, &(hsize_t){}, &(hsize_t){H5S_UNLIMITED}))
                          : space_of_shape(&request->shape);
  member->dataset = held(h5.H5Dcreate2(file, request->member, type_of_dtype(request->dtype), space,
                                       linking, creation_properties(member), H5P_DEFAULT));
  Number nodata;
  if (nodata_tag(request, &nodata)) write_nodata(member->dataset, request->dtype, nodata);
  if (member->chunks)
    kept(member->dataset);
  else
    member->offset = (int64_t)h5.H5Dget_offset(member->dataset);
}

/* ---- Making the file ------------------------------------------------------------------------- */

/* Large datasets start on a page, which makes writing and mapping them faster. */
static void open_draft(void *context) {
  enum { LARGE = 1 << 20, PAGE = 4096 };
  Output *output = context;
  const char *path = output->members[0].request->path;
  const hid_t access = draft_access(&output->draft);
  checked(h5.H5Pset_alignment(access, LARGE, PAGE));
  output->file =
      kept(held(output->draft.size ? h5.H5Fopen(path, H5F_ACC_RDWR, access)
                                   : h5.H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access)));
}

static void for_each_member(Output *output, Work *work) {
  for (Member *member = output->members; member < output->members + output->count; member++) {
    const SinkRequest *request = member->request;
    within(arena_printf(session_arena(), "%s:%s", request->path, request->member), work, member);
    check_draft(output);
  }
}

/* All that is replaced goes first, so that one output cannot replace another by way of a link. */
static void lay_out(void *context) {
  Output *output = context;
  if (!attempt(output->members[0].request->path, open_draft, output)) {
    check_draft(output);
    if (output->earlier) container_refuse_old(session_arena()->error);
    arena_escape(session_arena());
  }
  for_each_member(output, remove_earlier);
  for_each_member(output, create_dataset);
}

/* The library's writers lock a file, and what they have written so far need not make sense. */
static bool copy_earlier(Output *output, const char *path, Error *error) {
  const InputFile *earlier = output->earlier = input_file_open(path, error);
  if (!earlier) return false;
  if (flock(earlier->descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return FAIL_FILE(error, path, "is open for writing in another program");
  output->draft.size = output->draft.written = earlier->size;
  return output_file_copy(output->draft.file, 0, earlier, 0, earlier->size, error);
}

static bool start_draft(Output *output, Error *error) {
  const char *path = output->members[0].request->path;
  int64_t reserve = 0;
  for (const Member *member = output->members; member < output->members + output->count; member++)
    if (!is_chunked(member)) reserve = min64(reserve + dense_size(member->request), INT64_MAX / 4);
  OutputFile *file = output_file_create(path, reserve, error);
  output->container.file = output->draft.file = file;
  return file && (!output_file_replaces(file) || copy_earlier(output, path, error));
}

static bool choose_level(Member *member, Error *error) {
  const char *codec = member->request->compress;
  return codec_matches(codec, "none", 0, &(int){}) ||
         codec_matches(codec, "deflate", 9, &member->level) ||
         FAIL(error, GRAPHRUN_ERROR_USAGE,
              "%s: HDF5 has no codec '%s'; use none, deflate, or deflate:1 to deflate:9",
              member->request->path, codec);
}

Container *hdf5_create(const SinkRequest *members, int count, Error *error) {
  Output *output = allocate(sizeof *output + (size_t)count * sizeof(Member), error);
  if (!output) return nullptr;
  output->container.methods = &output_methods;
  output->count = count;
  bool ok = true;
  for (int i = 0; ok && i < count; i++) {
    output->members[i] = (Member){.output = output, &members[i]};
    ok = choose_level(&output->members[i], error);
  }
  if (ok && start_draft(output, error) &&
      session_run(&output->session, nullptr, lay_out, output, error))
    return &output->container;
  output_close(&output->container);
  return nullptr;
}
