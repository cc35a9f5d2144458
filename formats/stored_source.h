/* A zip entry that is not compressed: read in place, and held to its checksum. */
#pragma once

#include "formats/dense_source.h"
#include "formats/piece.h"

/* `layout` is within the entry, and `path` is for messages. Null on failure. */
Source *stored_source_in(InputFile *file, const char *path, const Piece *entry,
                         const DenseLayout *layout, bool map, Error *error);
