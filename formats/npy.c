/* NumPy's .npy files. */
#include "formats/dense_sink.h"
#include "formats/format.h"
#include "formats/npy_header.h"

static bool read_file(void *file, int64_t offset, void *data, int64_t size, Error *error) {
  return input_file_read(file, offset, data, size, error);
}

static bool locate(const InputFile *file, const SourceRequest *, DenseLayout *layout,
                   Error *error) {
  return npy_header_read(&(NpyInput){file->path, file->size, read_file, (void *)file}, layout,
                         error);
}

static Source *npy_open(const SourceRequest *request, Error *error) {
  return dense_source_open(request, locate, error);
}

static Sink *npy_create(const SinkRequest *request, Error *error) {
  return dense_sink_create(request, npy_header_write, error);
}

const Format npy_format = {"npy", .open = npy_open, .create = npy_create};
