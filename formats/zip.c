#include "formats/zip.h"

#include <stdlib.h>
#include <string.h>

#include "core/arithmetic.h"
#include "core/library.h"
#include "formats/file_error.h"

Libzip libzip;

#define SYMBOL(name) {"zip_" #name, &libzip.name},
static const Symbol symbols[] = {LIBZIP_FUNCTIONS(SYMBOL){NULL}};
static Library library = {GRAPHRUN_LIBZIP_SONAME, "libzip (libzip-dev)", symbols};

enum {
  BUFFER_SIZE = 256 << 10, /* libzip writes 8 KiB at a time */
  DEFLATE_LEVEL = 6,       /* zlib's default and NumPy's, where libzip's is 9 */
  FIXED_TIME = 315662400   /* early in 1980, so that the same data makes the same file */
};

/* Bytes of a file that libzip reads: the old archive, or an entry to be. */
typedef struct Extent {
  Archive *archive;
  const InputFile *file;
  int64_t start, size, position;
} Extent;

struct Archive {
  zip_t *handle;
  const char *path;
  Extent old;
  OutputFile *to;
  char *buffer;
  int64_t buffer_start, buffered, written;
  Error failure; /* of our own files; its status is GRAPHRUN_OK until then */
};

/* ---- What libzip asks of a file -------------------------------------------------------------- */

static int64_t read_extent(Extent *extent, void *data, int64_t size) {
  size = min64(size, extent->size - extent->position);
  if (!input_file_read(extent->file, extent->start + extent->position, data, size,
                       &extent->archive->failure))
    return -1;
  extent->position += size;
  return size;
}

static int64_t seek(int64_t *position, int64_t size, void *request, uint64_t request_size) {
  const int64_t target = libzip.source_seek_compute_offset((uint64_t)*position, (uint64_t)size,
                                                           request, request_size, NULL);
  if (target < 0) return -1;
  *position = target;
  return 0;
}

static int64_t serve_reading(Extent *extent, void *data, uint64_t size, zip_source_cmd_t command) {
  switch (command) {
  case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
  case ZIP_SOURCE_OPEN: return extent->position = 0;
  case ZIP_SOURCE_READ: return read_extent(extent, data, (int64_t)size);
  case ZIP_SOURCE_SEEK: return seek(&extent->position, extent->size, data, size);
  case ZIP_SOURCE_TELL: return extent->position;
  case ZIP_SOURCE_STAT:
    *(zip_stat_t *)data = (zip_stat_t){ZIP_STAT_SIZE | ZIP_STAT_MTIME,
                                       .size = (uint64_t)extent->size, .mtime = FIXED_TIME};
    return sizeof(zip_stat_t);
  case ZIP_SOURCE_ERROR:
    memcpy(data, (int[]){ZIP_ER_INCONS, 0}, sizeof(int[2]));
    return sizeof(int[2]);
  default: return 0;
  }
}

static zip_int64_t serve_entry(void *extent, void *data, zip_uint64_t size,
                               zip_source_cmd_t command) {
  if (command != ZIP_SOURCE_FREE) return serve_reading(extent, data, size, command);
  free(extent);
  return 0;
}

static bool flush(Archive *archive) {
  const int64_t start = archive->buffer_start, size = archive->buffered;
  archive->buffer_start += size;
  archive->buffered = 0;
  archive->written = max64(archive->written, archive->buffer_start);
  return output_file_write(archive->to, start, archive->buffer, size, &archive->failure);
}

static int64_t write_buffered(Archive *archive, const char *data, int64_t size) {
  for (int64_t done = 0, count; done < size; done += count) {
    count = min64(size - done, BUFFER_SIZE - archive->buffered);
    memcpy(archive->buffer + archive->buffered, data + done, (size_t)count);
    archive->buffered += count;
    if (archive->buffered == BUFFER_SIZE && !flush(archive)) return -1;
  }
  return size;
}

static zip_int64_t serve_archive(void *context, void *data, zip_uint64_t size,
                                 zip_source_cmd_t command) {
  Archive *archive = context;
  switch (command) {
  case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
  case ZIP_SOURCE_WRITE: return write_buffered(archive, data, (int64_t)size);
  case ZIP_SOURCE_TELL_WRITE: return archive->buffer_start + archive->buffered;
  case ZIP_SOURCE_SEEK_WRITE:
    return flush(archive) ? seek(&archive->buffer_start, archive->written, data, size) : -1;
  case ZIP_SOURCE_COMMIT_WRITE: return flush(archive) ? 0 : -1;
  default: return serve_reading(&archive->old, data, size, command);
  }
}

/* ---- Archives -------------------------------------------------------------------------------- */

bool archive_fail(Archive *archive, const char *path, zip_error_t *cause, Error *error) {
  if (archive->failure.status != GRAPHRUN_OK)
    *error = archive->failure;
  else if (cause->zip_err == ZIP_ER_NOZIP)
    file_error(error, path, "is not a zip archive, or is cut short");
  else if (cause->zip_err == ZIP_ER_CRC)
    file_error(error, path, "is damaged: its checksum does not match");
  else
    file_error(error, path, "%s", libzip.error_strerror(cause));
  return false;
}

static bool fail(Archive *archive, Error *error) {
  return archive_fail(archive, archive->path, libzip.get_error(archive->handle), error);
}

static bool open_handle(Archive *archive, Error *error) {
  if (!library_load(&library, error)) {
    error_prefix(error, "%s", archive->path);
    return false;
  }
  zip_error_t cause = {0};
  zip_source_t *source = libzip.source_function_create(serve_archive, archive, &cause);
  const int flags = archive->old.file ? 0 : ZIP_TRUNCATE;
  if (source && (archive->handle = libzip.open_from_source(source, flags, &cause))) return true;
  archive_fail(archive, archive->path, &cause, error);
  libzip.error_fini(&cause);
  libzip.source_free(source);
  return false;
}

Archive *archive_open(const char *path, const InputFile *from, OutputFile *to, Error *error) {
  Archive *archive = allocate(sizeof *archive, error);
  if (!archive) return NULL;
  *archive = (Archive){.path = path, {archive, from, 0, from ? from->size : 0}, to};
  if (open_handle(archive, error)) return archive;
  archive_close(archive);
  return NULL;
}

void archive_close(Archive *archive) {
  if (!archive) return;
  if (archive->handle) libzip.discard(archive->handle);
  free(archive->buffer);
  free(archive);
}

zip_t *archive_handle(const Archive *archive) {
  return archive->handle;
}

/* libzip does not say, but shows it by where it reads the entry's first byte. */
bool archive_locate(Archive *archive, uint64_t entry, int64_t *offset, Error *error) {
  zip_file_t *file = libzip.fopen_index(archive->handle, entry, ZIP_FL_COMPRESSED);
  if (!file) return fail(archive, error);
  char first;
  const bool found = libzip.fread(file, &first, 1) == 1 ||
                     archive_fail(archive, archive->path, libzip.file_get_error(file), error);
  *offset = archive->old.position - 1;
  libzip.fclose(file);
  return found;
}

bool archive_add(Archive *archive, const char *name, const InputFile *file, int64_t offset,
                 int64_t size, bool deflate, Error *error) {
  Extent *extent = allocate(sizeof *extent, error);
  zip_source_t *source = extent ? libzip.source_function_create(serve_entry, extent, NULL) : NULL;
  if (!source) {
    free(extent);
    return FAIL_NO_MEMORY(error);
  }
  *extent = (Extent){archive, file, offset, size};
  const int64_t entry = libzip.file_add(archive->handle, name, source, ZIP_FL_OVERWRITE);
  if (entry < 0) libzip.source_free(source);
  return (entry >= 0 && libzip.set_file_compression(archive->handle, (uint64_t)entry,
                                                    deflate ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                                    deflate ? DEFLATE_LEVEL : 0) == 0) ||
         fail(archive, error);
}

bool archive_write(Archive *archive, Error *error) {
  if (!(archive->buffer = allocate(BUFFER_SIZE, error))) return false;
  if (libzip.close(archive->handle) != 0) return fail(archive, error);
  archive->handle = NULL;
  return output_file_finish(archive->to, archive->written, error);
}
