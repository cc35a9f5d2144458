#include "formats/joined_sink.h"

#include <stdlib.h>

#include "formats/dense_sink.h"

typedef struct JoinedSink {
  Sink sink;
  Dtype dtype;
  Shape shape;
  int64_t header_size;
} JoinedSink;

static bool joined_write(Sink *sink, const Window *region, const void *data, Error *error) {
  const JoinedSink *joined = (JoinedSink *)sink;
  return dense_write_region(sink->file, joined->header_size, joined->dtype, &joined->shape, region,
                            data, error);
}

static bool joined_finish(Sink *sink, int64_t, Error *error) {
  return output_file_flush(sink->file, error);
}

static bool joined_commit(Sink *, Error *) {
  return true;
}

static void joined_revert(Sink *) {}

static void joined_close(Sink *sink) {
  output_file_close(sink->file);
  free(sink);
}

Sink *joined_sink_create(const SinkRequest *request, const SharedDraft *draft, Error *error) {
  static const SinkMethods methods = {joined_write, joined_finish, joined_commit, joined_revert,
                                      joined_close};
  OutputFile *file = output_file_join(request->path, draft, error);
  JoinedSink *joined = file ? allocate(sizeof *joined, error) : nullptr;
  if (!joined) {
    output_file_close(file);
    return nullptr;
  }
  *joined = (JoinedSink){{&methods, output_file_path(file), .file = file},
                         request->dtype,
                         request->shape,
                         draft->size - dense_size(request)};
  return &joined->sink;
}
