/* Reads a dense array from within one Deflate stream.
 *
 * Such a stream can only be read from its start, and windows come in any order. So it is inflated
 * once, as far as windows have needed so far, into a scratch file. */
#pragma once

#include "formats/dense_source.h"
#include "formats/output_file.h"
#include "formats/piece.h"

/* Where a stream is inflated to. Many may share one file, which must outlive them. */
typedef struct Room {
  OutputFile *file;
  int64_t offset;
} Room;

/* Shares `file`. The layout must fit the inflated bytes, and `path` names them in messages. Null on
 * failure. */
Source *deflated_source_in(InputFile *file, const char *path, const Piece *deflated,
                           const DenseLayout *layout, Room room, Error *error);
