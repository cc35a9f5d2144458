#include "formats/hdf5/half_pairs.h"

#include "formats/widened_source.h"
#include "ops/formula_support.h"

static void widen(const WidenedSource *source, void *stored, void *wide, int64_t count) {
  Half *halves = stored;
  float *floats = wide;
  if (source->stored->byte_swapped)
    for (int64_t i = 0; i < 2 * count; i++) halves[i] = swap_bytes16(halves[i]);
#pragma omp simd
  for (int64_t i = 0; i < 2 * count; i++) floats[i] = float_from_half(halves[i]);
}

Source *widen_half_pairs(Source *pairs, Error *error) {
  return (Source *)widened_source_create(sizeof(WidenedSource), pairs, GRAPHRUN_COMPLEX64, widen,
                                         error);
}
