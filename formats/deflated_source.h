/* Reads a dense array from within one Deflate stream.
 *
 * Such a stream can only be read from its start, and windows come in any order. So it is inflated
 * once, as far as windows have needed so far, into a scratch file. */
#pragma once

#include "formats/dense_source.h"

typedef struct Deflated {
  int64_t offset, stored_size; /* in the file */
  int64_t size;                /* once inflated */
  uint32_t crc;
} Deflated;

/* Shares `file`. The layout must fit the inflated bytes, and `path` names them in messages. NULL on
 * failure. */
Source *deflated_source_in(InputFile *file, const char *path, const Deflated *deflated,
                           const DenseLayout *layout, Error *error);
