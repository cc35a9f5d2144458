#include "formats/hdf5/half_pairs.h"

#include <stdlib.h>

#include "ops/formula_support.h"

typedef struct Widened {
  Source source;
  Source *pairs;
} Widened;

/* The halves are read into the second half of `data`, and the floats catch up with them. */
static bool widened_read(Source *source, const Window *region, void *data, Error *error) {
  enum { BLOCK = 1024 };
  Source *pairs = ((Widened *)source)->pairs;
  const int64_t total = 2 * window_count(region);
  float *floats = data;
  Half *halves = (Half *)data + total, block[BLOCK];
  if (!pairs->methods->read(pairs, region, halves, error)) return false;
  for (int64_t done = 0; done < total; done += BLOCK) {
    const int64_t count = min64(total - done, BLOCK);
    memcpy(block, halves + done, (size_t)count * sizeof *block);
    for (int64_t i = 0; pairs->byte_swapped && i < count; i++) block[i] = swap_bytes16(block[i]);
#pragma omp simd
    for (int64_t i = 0; i < count; i++) floats[done + i] = float_from_half(block[i]);
  }
  return true;
}

static bool widened_check_unchanged(Source *source, Error *error) {
  Source *pairs = ((Widened *)source)->pairs;
  return pairs->methods->check_unchanged(pairs, error);
}

static void widened_close(Source *source) {
  Source *pairs = ((Widened *)source)->pairs;
  pairs->methods->close(pairs);
  free(source);
}

static const SourceMethods widened_methods = {widened_read, widened_check_unchanged, widened_close};

Source *widen_half_pairs(Source *pairs, Error *error) {
  Widened *widened = allocate(sizeof *widened, error);
  if (!widened) {
    pairs->methods->close(pairs);
    return NULL;
  }
  *widened = (Widened){*pairs, pairs};
  Source *source = &widened->source;
  source->methods = &widened_methods;
  source->dtype = GRAPHRUN_COMPLEX64;
  source->byte_swapped = false;
  source->memory = NULL;
  strides_in_c_order(&source->shape, dtype_size(source->dtype), source->strides);
  return source;
}
