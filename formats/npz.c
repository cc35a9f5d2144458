/* Reads NumPy's .npz files: zip archives of .npy files. */
#include <stdio.h>
#include <string.h>

#include "formats/catalog.h"
#include "formats/deflated_source.h"
#include "formats/file_error.h"
#include "formats/format.h"
#include "formats/npy_header.h"
#include "formats/npz_sink.h"
#include "formats/stored_source.h"
#include "formats/zip.h"

enum { BEST_DEFLATE_RATIO = 1032 };

typedef struct Npz {
  Archive *archive;
  zip_stat_t *entries; /* numbered as the catalog's names */
  Room unused;         /* for deflated members; its file is made for the first */
} Npz;

static void release_npz(void *npz) {
  archive_close(((Npz *)npz)->archive);
  output_file_close(((Npz *)npz)->unused.file);
}

/* Of two entries with one name the later counts, as in NumPy. */
static void read_directory(Catalog *catalog) {
  Arena *arena = &catalog->arena;
  Npz *npz = catalog->content = ARENA_NEW(arena, Npz, 1);
  catalog->release = release_npz;
  npz->archive = archive_open(catalog->path, catalog->file, nullptr, arena->error);
  if (!npz->archive) arena_escape(arena);
  zip_t *handle = archive_handle(npz->archive);
  const int64_t count = libzip.get_num_entries(handle, 0);
  npz->entries = ARENA_NEW(arena, zip_stat_t, count);
  for (int64_t i = 0; i < count; i++) {
    zip_stat_t stat;
    if (libzip.stat_index(handle, (uint64_t)i, 0, &stat) != 0 || stat.size > INT64_MAX / 2 ||
        stat.comp_size > (uint64_t)catalog->file->size)
      catalog_refuse(catalog, "its zip directory is damaged");
    const char *extension = strrchr(stat.name, '.');
    if (!extension || strcmp(extension, NPZ_MEMBER_EXTENSION) != 0) continue;
    const char *name = arena_substring(arena, stat.name, (size_t)(extension - stat.name));
    npz->entries[catalog_add(catalog, name)] = stat;
  }
}

/* ---- One member ------------------------------------------------------------------------------ */

typedef struct Member {
  Archive *archive;
  const zip_stat_t *stat;
  zip_file_t *stream;
  DenseLayout layout;
  char path[sizeof(Error) / 2]; /* FILE:NAME, for messages */
} Member;

static bool is_stored(const Member *member) {
  return member->stat->comp_method == ZIP_CM_STORE;
}

static bool fail_to_read(const Member *member, Error *error) {
  return archive_fail(member->archive, member->path, libzip.file_get_error(member->stream), error);
}

static bool read_next(void *context, int64_t, void *data, int64_t size, Error *error) {
  const Member *member = context;
  const int64_t count = libzip.fread(member->stream, data, (uint64_t)size);
  if (count < 0) return fail_to_read(member, error);
  return count == size || FAIL_FILE(error, member->path, "is damaged: it ends too soon");
}

/* Call member_close whether or not this succeeds. */
static bool member_open(Member *member, const Catalog *catalog, int number, Error *error) {
  const Npz *npz = catalog->content;
  *member = (Member){npz->archive, &npz->entries[number]};
  snprintf(member->path, sizeof member->path, "%s:%s", catalog->path, catalog->names[number]);
  const zip_stat_t *stat = member->stat;
  if (stat->encryption_method != ZIP_EM_NONE) return FAIL_FILE(error, member->path, "is encrypted");
  if (!is_stored(member) && stat->comp_method != ZIP_CM_DEFLATE)
    return FAIL_FILE(error, member->path, "is compressed by zip method %d, and not by Deflate",
                     stat->comp_method);
  if (is_stored(member) ? stat->size != stat->comp_size
                        : stat->size / BEST_DEFLATE_RATIO > stat->comp_size)
    return FAIL_FILE(error, member->path, "is damaged: its two sizes do not agree");
  zip_t *handle = archive_handle(npz->archive);
  if (!(member->stream = libzip.fopen_index(handle, stat->index, 0)))
    return archive_fail(npz->archive, member->path, libzip.get_error(handle), error);
  const NpyInput input = {member->path, (int64_t)stat->size, read_next, member};
  return npy_header_read(&input, &member->layout, error) &&
         dense_check_layout(member->path, input.size, &member->layout, error);
}

static void member_close(const Member *member) {
  if (member->stream) libzip.fclose(member->stream);
}

static Source *open_deflated(const Member *member, const Catalog *catalog, const Piece *place,
                             Error *error) {
  Room *unused = &((Npz *)catalog->content)->unused;
  if (!unused->file && !(unused->file = output_file_scratch(nullptr, catalog->path, error)))
    return nullptr;
  const Room room = *unused;
  unused->offset += place->size;
  return deflated_source_in(catalog->file, member->path, place, &member->layout, room, error);
}

static Source *source_of(const Member *member, const Catalog *catalog, bool map, Error *error) {
  InputFile *file = catalog->file;
  const zip_stat_t *stat = member->stat;
  Piece place = {0, (int64_t)stat->comp_size, (int64_t)stat->size, stat->crc};
  if (!archive_locate(member->archive, stat->index, &place.offset, error)) return nullptr;
  if (place.offset + place.stored_size > file->size) {
    file_error(error, member->path, "is too short: it runs past the end of the archive");
    return nullptr;
  }
  return is_stored(member)
             ? stored_source_in(file, member->path, &place, &member->layout, map, error)
             : open_deflated(member, catalog, &place, error);
}

static Source *npz_open(const SourceRequest *request, Error *error) {
  const Catalog *catalog = catalog_get(request->catalogs, request->path, read_directory, error);
  const int number = catalog ? catalog_choose(catalog, request, error) : -1;
  if (number < 0) return nullptr;
  Member member;
  Source *source = member_open(&member, catalog, number, error)
                       ? source_of(&member, catalog, request->map, error)
                       : nullptr;
  member_close(&member);
  return source;
}

/* ---- Listing --------------------------------------------------------------------------------- */

static void visit_member(const Catalog *catalog, int number, TensorVisitor *visit, void *context) {
  Member member;
  Error flaw;
  const bool readable = member_open(&member, catalog, number, &flaw);
  member_close(&member);
  const DenseLayout *layout = &member.layout;
  const graphrun_setting tags[] = {{"order", layout->fortran_order ? "Fortran" : "C"},
                                   {"byteorder", layout->big_endian ? "big" : "little"},
                                   {"compression", is_stored(&member) ? "none" : "deflate"}};
  const graphrun_setting unreadable = {"unreadable", flaw.message};
  const graphrun_type type = {layout->dtype, layout->shape.rank, layout->shape.dims};
  const char *name = catalog->names[number];
  visit(context, readable ? &(graphrun_stored){name, "npz", type, tags, COUNT_OF(tags)}
                          : &(graphrun_stored){name, "npz", .tags = &unreadable, 1});
}

static bool npz_list(const SourceRequest *request, TensorVisitor *visit, void *context,
                     Error *error) {
  const Catalog *catalog = catalog_get(request->catalogs, request->path, read_directory, error);
  Range listed;
  if (!catalog || !catalog_select(catalog, request, &listed, error)) return false;
  for (int i = (int)listed.start; i < listed.end; i++) visit_member(catalog, i, visit, context);
  return true;
}

const Format npz_format = {"npz", true, npz_open, npz_list, .create_container = npz_create};
