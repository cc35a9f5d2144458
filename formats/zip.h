/* libzip, loaded on first use, and working on our files in place of its own. */
#pragma once

#include <zip.h>

#include "formats/output_file.h"
#include "formats/piece.h"

/* clang-format off */
#define LIBZIP_FUNCTIONS(X)                                                                        \
  X(open_from_source) X(close) X(discard) X(get_error) X(get_num_entries) X(stat_index)            \
  X(fopen_index) X(fread) X(fclose) X(file_get_error) X(file_add) X(set_file_compression)          \
  X(source_function_create) X(source_free) X(source_seek_compute_offset)                           \
  X(error_strerror) X(error_fini) X(file_set_external_attributes)
/* clang-format on */

typedef struct Libzip {
#define DECLARE(name) typeof(zip_##name) *name;
  LIBZIP_FUNCTIONS(DECLARE)
#undef DECLARE
} Libzip;

extern Libzip libzip;

typedef struct Archive Archive;

/* Reads `from`, or starts empty if that is null. With `to`, archive_write saves the result there.
 * The files must outlive the archive. Null on failure. */
Archive *archive_open(const char *path, const InputFile *from, OutputFile *to, Error *error);
void archive_close(Archive *archive);
zip_t *archive_handle(const Archive *archive);
/* Words libzip's error, or the failure of our own files that caused it. Yields false. */
bool archive_fail(Archive *archive, const char *path, zip_error_t *cause, Error *error);

/* Where in the file the bytes of an entry that is not empty start, as they are stored. */
bool archive_locate(Archive *archive, uint64_t entry, int64_t *offset, Error *error);

/* Pieces of a file, in order. Only deflated ones need their checksums. */
typedef struct ArchiveEntry {
  const Piece *pieces;
  int64_t count;
  bool deflated;
} ArchiveEntry;

/* Adds or replaces an entry. The file and the pieces must last until archive_write reads them. */
bool archive_add(Archive *archive, const char *name, const InputFile *file,
                 const ArchiveEntry *entry, Error *error);
bool archive_write(Archive *archive, Error *error);
