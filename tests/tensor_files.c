#include "tests/tensor_files.h"

Source *open_source(const SourceRequest *request) {
  Error error;
  Source *source = tensor_file_open(request, &error);
  cr_assert(source, "%s", error.message);
  return source;
}

Sink *try_sink(const SinkRequest *request, Error *error) {
  Sink *sink = nullptr;
  int culprit;
  return tensor_files_create(request, 1, &sink, &culprit, error) ? sink : nullptr;
}

Sink *create_sink(const SinkRequest *request) {
  Error error;
  Sink *sink = try_sink(request, &error);
  cr_assert(sink, "%s", error.message);
  return sink;
}

char *source_refusal(const SourceRequest *request) {
  Error *error = test_alloc(sizeof *error);
  cr_assert_null(tensor_file_open(request, error), "%s was opened", request->path);
  return error->message;
}

char *sink_refusal(const SinkRequest *request) {
  Error *error = test_alloc(sizeof *error);
  cr_assert_null(try_sink(request, error), "%s was created", request->path);
  return error->message;
}

void *read_all(Source *source) {
  Error error;
  Window whole;
  window_whole(&source->shape, &whole);
  void *data = test_alloc((size_t)(window_count(&whole) * dtype_size(source->dtype)));
  cr_assert(source->methods->read(source, &whole, data, &error), "%s", error.message);
  source->methods->close(source);
  return data;
}

void fill_sink(Sink *sink, const Shape *shape, const void *data) {
  Error error;
  Window whole;
  window_whole(shape, &whole);
  if (window_count(&whole) > 0)
    cr_assert(sink->methods->write(sink, &whole, data, &error), "%s", error.message);
  cr_assert(sink->methods->finish(sink, shape->dims[0], &error), "%s", error.message);
}

void commit_and_close(Sink *sink) {
  Error error;
  cr_assert(sink->methods->commit(sink, &error), "%s", error.message);
  sink->methods->close(sink);
}

void save_tensor(const SinkRequest *request, const void *data) {
  Sink *sink = create_sink(request);
  fill_sink(sink, &request->shape, data);
  commit_and_close(sink);
}
