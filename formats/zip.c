#include "formats/zip.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "core/arithmetic.h"
#include "core/library.h"
#include "formats/file_error.h"

Libzip libzip;

#define SYMBOL(name) {"zip_" #name, &libzip.name},
static const Symbol symbols[] = {LIBZIP_FUNCTIONS(SYMBOL){}};
static Library library = {LIBZIP_SONAME, "libzip (libzip-dev)", symbols};

enum {
  BUFFER_SIZE = 256 << 10, /* libzip writes 8 KiB at a time */
  FIXED_TIME = 315662400   /* early in 1980, so that the same data makes the same file */
};

struct Archive {
  zip_t *handle;
  const char *path;
  const InputFile *from;
  int64_t size, position; /* of that */
  OutputFile *to;
  char *buffer;
  int64_t buffer_start, buffered, written;
  Error failure; /* of our own files; its status is GRAPHRUN_OK until then */
};

/* Any failure is really one of our files', which the archive has in words. */
static int64_t report_failure(void *codes) {
  memcpy(codes, (int[]){ZIP_ER_INCONS, 0}, sizeof(int[2]));
  return sizeof(int[2]);
}

/* ---- An entry to be, as libzip reads it ------------------------------------------------------ */

typedef struct EntryReader {
  Archive *archive;
  const InputFile *file;
  ArchiveEntry entry;
  int64_t piece, position; /* within it */
} EntryReader;

static int64_t read_entry(EntryReader *reader, void *data, int64_t size) {
  for (; reader->piece < reader->entry.count; reader->piece++, reader->position = 0) {
    const Piece *piece = &reader->entry.pieces[reader->piece];
    const int64_t count = min64(size, piece->stored_size - reader->position);
    if (count == 0) continue;
    const int64_t offset = piece->offset + reader->position;
    reader->position += count;
    return input_file_read(reader->file, offset, data, count, &reader->archive->failure) ? count
                                                                                         : -1;
  }
  return 0;
}

static int64_t describe_entry(const ArchiveEntry *entry, zip_stat_t *stat) {
  *stat = (zip_stat_t){ZIP_STAT_SIZE | ZIP_STAT_MTIME, .mtime = FIXED_TIME};
  for (const Piece *piece = entry->pieces; piece < entry->pieces + entry->count; piece++) {
    stat->size += (uint64_t)piece->size;
    stat->comp_size += (uint64_t)piece->stored_size;
    stat->crc = (uint32_t)crc32_combine(stat->crc, piece->crc, piece->size);
  }
  if (entry->deflated) {
    stat->valid |= ZIP_STAT_COMP_METHOD | ZIP_STAT_COMP_SIZE | ZIP_STAT_CRC;
    stat->comp_method = ZIP_CM_DEFLATE;
  }
  return sizeof *stat;
}

static zip_int64_t serve_entry(void *context, void *data, zip_uint64_t size,
                               zip_source_cmd_t command) {
  EntryReader *reader = context;
  switch (command) {
  case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
  case ZIP_SOURCE_OPEN: return reader->piece = reader->position = 0;
  case ZIP_SOURCE_READ: return read_entry(reader, data, (int64_t)size);
  case ZIP_SOURCE_STAT: return describe_entry(&reader->entry, data);
  case ZIP_SOURCE_ERROR: return report_failure(data);
  case ZIP_SOURCE_FREE: free(reader); return 0;
  default: return 0;
  }
}

/* ---- The archive, as libzip reads and writes it ---------------------------------------------- */

static int64_t read_archive(Archive *archive, void *data, int64_t size) {
  size = min64(size, archive->size - archive->position);
  if (!input_file_read(archive->from, archive->position, data, size, &archive->failure)) return -1;
  archive->position += size;
  return size;
}

static int64_t seek(int64_t *position, int64_t size, void *request, uint64_t request_size) {
  const int64_t target = libzip.source_seek_compute_offset((uint64_t)*position, (uint64_t)size,
                                                           request, request_size, nullptr);
  if (target < 0) return -1;
  *position = target;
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
  case ZIP_SOURCE_STAT:
    *(zip_stat_t *)data = (zip_stat_t){ZIP_STAT_SIZE, .size = (uint64_t)archive->size};
    return sizeof(zip_stat_t);
  case ZIP_SOURCE_OPEN: return archive->position = 0;
  case ZIP_SOURCE_READ: return read_archive(archive, data, (int64_t)size);
  case ZIP_SOURCE_SEEK: return seek(&archive->position, archive->size, data, size);
  case ZIP_SOURCE_TELL: return archive->position;
  case ZIP_SOURCE_WRITE: return write_buffered(archive, data, (int64_t)size);
  case ZIP_SOURCE_TELL_WRITE: return archive->buffer_start + archive->buffered;
  case ZIP_SOURCE_SEEK_WRITE:
    return flush(archive) ? seek(&archive->buffer_start, archive->written, data, size) : -1;
  case ZIP_SOURCE_COMMIT_WRITE: return flush(archive) ? 0 : -1;
  case ZIP_SOURCE_ERROR: return report_failure(data);
  default: return 0;
  }
}

/* ---- Archives -------------------------------------------------------------------------------- */

bool archive_fail(Archive *archive, const char *path, zip_error_t *cause, Error *error) {
  if (archive->failure.status != GRAPHRUN_OK)
    *error = archive->failure;
  else if (cause->zip_err == ZIP_ER_MEMORY || errno == ENOMEM) /* it may blame the file */
    (void)FAIL_NO_MEMORY(error);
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
  zip_error_t cause = {};
  errno = 0;
  zip_source_t *source = libzip.source_function_create(serve_archive, archive, &cause);
  const int flags = archive->from ? 0 : ZIP_TRUNCATE;
  if (source && (archive->handle = libzip.open_from_source(source, flags, &cause))) return true;
  archive_fail(archive, archive->path, &cause, error);
  libzip.error_fini(&cause);
  libzip.source_free(source);
  return false;
}

Archive *archive_open(const char *path, const InputFile *from, OutputFile *to, Error *error) {
  Archive *archive = allocate(sizeof *archive, error);
  if (!archive) return nullptr;
  *archive = (Archive){.path = path, from, from ? from->size : 0, .to = to};
  if (open_handle(archive, error)) return archive;
  archive_close(archive);
  return nullptr;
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
  *offset = archive->position - 1;
  libzip.fclose(file);
  return found;
}

/* With libzip's own mode, anyone could write what `unzip` extracts. */
static bool set_attributes(zip_t *handle, uint64_t index, bool deflated) {
  const uint32_t mode = S_IFREG | S_IRUSR | S_IWUSR;
  return libzip.set_file_compression(handle, index, deflated ? ZIP_CM_DEFLATE : ZIP_CM_STORE, 0) ==
             0 &&
         libzip.file_set_external_attributes(handle, index, 0, ZIP_OPSYS_UNIX, mode << 16) == 0;
}

bool archive_add(Archive *archive, const char *name, const InputFile *file,
                 const ArchiveEntry *entry, Error *error) {
  EntryReader *reader = allocate(sizeof *reader, error);
  zip_source_t *source =
      reader ? libzip.source_function_create(serve_entry, reader, nullptr) : nullptr;
  if (!source) {
    free(reader);
    return FAIL_NO_MEMORY(error);
  }
  *reader = (EntryReader){archive, file, *entry};
  const int64_t index = libzip.file_add(archive->handle, name, source, ZIP_FL_OVERWRITE);
  if (index < 0) libzip.source_free(source);
  return (index >= 0 && set_attributes(archive->handle, (uint64_t)index, entry->deflated)) ||
         fail(archive, error);
}

bool archive_write(Archive *archive, Error *error) {
  if (!(archive->buffer = allocate(BUFFER_SIZE, error))) return false;
  if (libzip.close(archive->handle) != 0) return fail(archive, error);
  archive->handle = nullptr;
  return output_file_finish(archive->to, archive->written, error);
}
