/* Bare data: the graph says what the file cannot. */
#include <inttypes.h>

#include "formats/dense_sink.h"
#include "formats/dense_source.h"
#include "formats/file_error.h"
#include "formats/format.h"

static int unknown_axis(const Shape *shape) {
  for (int axis = 0; axis < shape->rank; axis++)
    if (shape->dims[axis] < 0) return axis;
  return -1;
}

/* Checks that the shape takes exactly `size` bytes, working out its unknown size if it has one. */
static bool fit_shape(const char *path, int64_t size, DenseLayout *layout, Error *error) {
  const Label shape = shape_label(&layout->shape);
  const char *dtype = dtype_name(layout->dtype);
  const int unknown = unknown_axis(&layout->shape);
  if (unknown >= 0) layout->shape.dims[unknown] = 1;
  if (!shape_is_sane(&layout->shape))
    return FAIL_FILE(error, path, "the shape %s is too large", shape.text);
  const int64_t unit = shape_count(&layout->shape) * dtype_size(layout->dtype);
  if (unknown >= 0 && unit == 0)
    return FAIL_FILE(error, path, "the shape %s is empty, so its unknown size could be anything",
                     shape.text);
  if (unknown >= 0 ? size % unit != 0 : size != unit)
    return FAIL_FILE(error, path, "holds %" PRId64 " bytes%s, but %s %s takes %s%" PRId64, size,
                     layout->offset ? " after the offset" : "", dtype, shape.text,
                     unknown >= 0 ? "a multiple of " : "", unit);
  if (unknown >= 0) layout->shape.dims[unknown] = size / unit;
  return true;
}

static bool locate(const InputFile *file, const SourceRequest *request, DenseLayout *layout,
                   Error *error) {
  const RawLayout *raw = request->raw;
  if (!raw)
    return FAIL(error, GRAPHRUN_ERROR_USAGE,
                "%s: bare data needs an <input> with format=\"raw\", a dtype and a shape",
                file->path);
  if (raw->offset > file->size)
    return FAIL_FILE(error, file->path,
                     "is too short: the offset is %" PRId64 ", but it holds %" PRId64 " bytes",
                     raw->offset, file->size);
  *layout = (DenseLayout){raw->dtype, raw->shape, raw->offset, raw->big_endian};
  return fit_shape(file->path, file->size - raw->offset, layout, error);
}

static Source *raw_open(const SourceRequest *request, Error *error) {
  return dense_source_open(request, locate, error);
}

static Sink *raw_create(const SinkRequest *request, Error *error) {
  return dense_sink_create(request, nullptr, error);
}

const Format raw_format = {"raw", .open = raw_open, .create = raw_create};
