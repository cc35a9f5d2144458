/* HDF5's own three filters, Deflate, shuffle and Fletcher-32, in a form that any thread may call.
 */
#pragma once

#include "core/error.h"

#define FAIL_DAMAGED(error, ...) FAIL(error, GRAPHRUN_ERROR_FILE, "is damaged: " __VA_ARGS__)

/* Memory from malloc, as plugins want it. */
typedef struct Bytes {
  char *data;
  size_t size;
} Bytes;

/* Not zeroed, since all of it is about to be written. */
bool make_room(Bytes *bytes, size_t size, Error *error);

/* `to` comes with the room that it has, and leaves with the size of the result. */
bool inflate_chunk(Bytes from, Bytes *to, Error *error);
bool unshuffle(size_t width, Bytes from, Bytes *to, Error *error);

/* Verifies the checksum at the end, and leaves it off. */
bool strip_checksum(Bytes *bytes, Error *error);

/* Shuffles, where elements are of several bytes, and deflates. The caller frees `stored`. */
bool deflate_chunk(const void *chunk, size_t size, size_t element_size, int level, Bytes *stored,
                   Error *error);
