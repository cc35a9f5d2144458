#include "formats/widened_source.h"

#include <stdlib.h>
#include <string.h>

#include "core/arithmetic.h"

static Source *stored_of(Source *source) {
  return ((WidenedSource *)source)->stored;
}

/* The stored elements go to the end of `data`, where the wide ones reach them only once read. */
static bool widened_read(Source *source, const Window *region, void *data, Error *error) {
  const WidenedSource *widened = (WidenedSource *)source;
  Source *stored = widened->stored;
  const int64_t total = window_count(region);
  const int64_t narrow = dtype_size(stored->dtype), wide = dtype_size(source->dtype);
  char *end = (char *)data + total * (wide - narrow);
  if (!stored->methods->read(stored, region, end, error)) return false;
  uint16_t block[1024];
  for (int64_t done = 0, count; done < total; done += count) {
    count = min64(total - done, (int64_t)sizeof block / narrow);
    memcpy(block, end + done * narrow, (size_t)(count * narrow));
    widened->widen(widened, block, (char *)data + done * wide, count);
  }
  return true;
}

static bool widened_check_unchanged(Source *source, Error *error) {
  return stored_of(source)->methods->check_unchanged(stored_of(source), error);
}

static void widened_close(Source *source) {
  stored_of(source)->methods->close(stored_of(source));
  free(source);
}

WidenedSource *widened_source_create(size_t size, Source *stored, Dtype dtype, Widen *widen,
                                     Error *error) {
  static const SourceMethods methods = {widened_read, widened_check_unchanged, widened_close};
  WidenedSource *widened = stored ? allocate(size, error) : nullptr;
  if (!widened) {
    if (stored) stored->methods->close(stored);
    return nullptr;
  }
  *widened = (WidenedSource){*stored, stored, widen};
  Source *source = &widened->source;
  source->methods = &methods;
  source->dtype = dtype;
  source->byte_swapped = false;
  source->memory = nullptr;
  for (int axis = 0; axis < source->shape.rank; axis++)
    source->strides[axis] *= dtype_size(dtype) / dtype_size(stored->dtype);
  return widened;
}
