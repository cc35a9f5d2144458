#include "formats/dense_sink.h"

#include <stdlib.h>

#include "formats/file_error.h"
#include "formats/runs.h"

typedef struct DenseSink {
  Sink sink;
  OutputFile *file;
  Dtype dtype;
  Shape shape;
  bool variable_length;
  DenseHeaderWriter *write_header;
  int header_size;
} DenseSink;

static int spell_header(const DenseSink *dense, char header[DENSE_HEADER_CAPACITY]) {
  return dense->write_header ? dense->write_header(dense->dtype, &dense->shape, header) : 0;
}

static int64_t file_size(const DenseSink *dense) {
  return dense->header_size + shape_count(&dense->shape) * dtype_size(dense->dtype);
}

static bool write_loop(OutputFile *file, const Runs *runs, int level, int64_t offset,
                       const char *from, Error *error) {
  if (level < 0) return output_file_write(file, offset, from, runs->size, error);
  const RunLoop *loop = &runs->loops[level];
  for (int64_t i = 0; i < loop->count; i++)
    if (!write_loop(file, runs, level - 1, offset + i * loop->stride,
                    from + i * loop->packed_stride, error))
      return false;
  return true;
}

int64_t dense_size(const SinkRequest *request) {
  return shape_count(&request->shape) * dtype_size(request->dtype);
}

bool dense_write_region(OutputFile *file, int64_t offset, Dtype dtype, const Shape *shape,
                        const Window *region, const void *data, Error *error) {
  int64_t strides[MAX_RANK];
  strides_in_c_order(shape, dtype_size(dtype), strides);
  Runs runs;
  runs_of_region(region, strides, dtype_size(dtype), &runs);
  return write_loop(file, &runs, runs.depth - 1, offset + runs.start, data, error);
}

static bool dense_write(Sink *sink, const Window *region, const void *data, Error *error) {
  const DenseSink *dense = (DenseSink *)sink;
  return dense_write_region(dense->file, dense->header_size, dense->dtype, &dense->shape, region,
                            data, error);
}

static bool dense_finish(Sink *sink, int64_t length, Error *error) {
  DenseSink *dense = (DenseSink *)sink;
  char header[DENSE_HEADER_CAPACITY];
  if (dense->variable_length) dense->shape.dims[0] = length;
  return output_file_write(dense->file, 0, header, spell_header(dense, header), error) &&
         output_file_finish(dense->file, file_size(dense), error);
}

static bool dense_commit(Sink *sink, Error *error) {
  return output_file_commit(((DenseSink *)sink)->file, error);
}

static void dense_revert(Sink *sink) {
  output_file_revert(((DenseSink *)sink)->file);
}

static void dense_close(Sink *sink) {
  output_file_close(((DenseSink *)sink)->file);
  free(sink);
}

static const SinkMethods dense_methods = {dense_write, dense_finish, dense_commit, dense_revert,
                                          dense_close};

Sink *dense_sink_create(const SinkRequest *request, DenseHeaderWriter *write_header, Error *error) {
  DenseSink *dense = allocate(sizeof *dense, error);
  if (!dense) return nullptr;
  dense->dtype = request->dtype;
  dense->shape = request->shape;
  dense->variable_length = request->variable_length;
  dense->write_header = write_header;
  char header[DENSE_HEADER_CAPACITY];
  dense->header_size = spell_header(dense, header);
  /* The most that a variable-length tensor may hold need not fit on the disk. */
  const int64_t reserve = dense->variable_length ? 0 : file_size(dense);
  dense->file = output_file_create(request->path, reserve, error);
  if (!dense->file) {
    free(dense);
    return nullptr;
  }
  dense->sink = (Sink){&dense_methods, output_file_path(dense->file), .file = dense->file};
  return &dense->sink;
}
