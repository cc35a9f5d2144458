/* Deflates a dense array on all workers. Each slab of it is deflated by itself and ends on a whole
 * byte, so that the pieces, put in order, are one stream. They wait in a scratch file. */
#pragma once

#include "formats/tensor_file.h"
#include "formats/zip.h"

typedef struct DeflatedSink DeflatedSink;

/* Several may share `scratch`, whose size so far is `*end`. All three must outlive the sink. */
DeflatedSink *deflated_sink_create(const SinkRequest *request, OutputFile *scratch,
                                   _Atomic int64_t *end, Error *error);
void deflated_sink_free(DeflatedSink *sink);
const int64_t *deflated_sink_tile(const DeflatedSink *sink);

/* As SinkMethods.write. */
bool deflated_sink_write(DeflatedSink *sink, const Window *region, const void *data, Error *error);
/* Puts a header before the array, and describes the stream, which lasts as long as the sink. By now
 * the request's shape is the final one. */
bool deflated_sink_finish(DeflatedSink *sink, const char *header, int header_size,
                          ArchiveEntry *entry, Error *error);
