#include "formats/dense_source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/file_error.h"
#include "formats/runs.h"

enum {
  BYTES_WORTH_A_CALL = 4 << 10, /* copying this much takes about as long as a system call */
  BATCH_BYTES = 64 << 10
};

typedef struct DenseSource {
  Source source;
  InputFile *file;
  int64_t offset;
} DenseSource;

/* ---- Reading regions ------------------------------------------------------------------------- */

static inline void gather_runs(char *to, const char *from, int64_t count, int64_t stride,
                               int64_t size) {
  for (int64_t i = 0; i < count; i++) memcpy(to + i * size, from + i * stride, (size_t)size);
}

/* Packs `count` turns of the loop at `level`. */
static void gather(const Runs *runs, int level, int64_t count, char *to, const char *from) {
  const RunLoop *loop = &runs->loops[level];
  if (level > 0) {
    for (int64_t i = 0; i < count; i++)
      gather(runs, level - 1, runs->loops[level - 1].count, to + i * loop->packed_stride,
             from + i * loop->stride);
    return;
  }
  switch (runs->size) { /* a constant size makes each copy one move */
  case 1: gather_runs(to, from, count, loop->stride, 1); break;
  case 2: gather_runs(to, from, count, loop->stride, 2); break;
  case 4: gather_runs(to, from, count, loop->stride, 4); break;
  case 8: gather_runs(to, from, count, loop->stride, 8); break;
  default: gather_runs(to, from, count, loop->stride, runs->size);
  }
}

/* From the first byte to the last of `count` turns of the loop at `level`. */
static int64_t span_of(const Runs *runs, int level, int64_t count) {
  const int64_t turn = level ? span_of(runs, level - 1, runs->loops[level - 1].count) : runs->size;
  return (count - 1) * runs->loops[level].stride + turn;
}

/* Whether reading through the gaps is cheaper than one call for each run. */
static bool runs_are_close(const Runs *runs, int level) {
  const RunLoop *loop = &runs->loops[level];
  return loop->stride <= BATCH_BYTES &&
         loop->stride <= BYTES_WORTH_A_CALL * (loop->packed_stride / runs->size);
}

/* Not inlined, so that the recursion that calls it holds no buffers. */
__attribute__((noinline)) static bool read_batches(const InputFile *file, const Runs *runs,
                                                   int level, int64_t offset, char *to,
                                                   Error *error) {
  char batch[BATCH_BYTES];
  const RunLoop *loop = &runs->loops[level];
  const int64_t turns = BATCH_BYTES / loop->stride;
  for (int64_t i = 0; i < loop->count; i += turns) {
    const int64_t count = min64(turns, loop->count - i);
    if (!input_file_read(file, offset + i * loop->stride, batch, span_of(runs, level, count),
                         error))
      return false;
    gather(runs, level, count, to + i * loop->packed_stride, batch);
  }
  return true;
}

static bool read_loop(const InputFile *file, const Runs *runs, int level, int64_t offset, char *to,
                      Error *error) {
  if (level < 0) return input_file_read(file, offset, to, runs->size, error);
  if (runs_are_close(runs, level)) return read_batches(file, runs, level, offset, to, error);
  const RunLoop *loop = &runs->loops[level];
  for (int64_t i = 0; i < loop->count; i++)
    if (!read_loop(file, runs, level - 1, offset + i * loop->stride, to + i * loop->packed_stride,
                   error))
      return false;
  return true;
}

static bool dense_read(Source *source, const Window *region, void *data, Error *error) {
  const DenseSource *dense = (DenseSource *)source;
  Runs runs;
  runs_of_region(region, source->strides, dtype_size(source->dtype), &runs);
  return read_loop(dense->file, &runs, runs.depth - 1, dense->offset + runs.start, data, error);
}

/* ---- Opening and closing --------------------------------------------------------------------- */

static bool dense_check_unchanged(Source *source, Error *error) {
  return input_file_check_unchanged(((DenseSource *)source)->file, error);
}

static void dense_close(Source *source) {
  input_file_close(((DenseSource *)source)->file);
  free(source);
}

static const SourceMethods dense_methods = {dense_read, dense_check_unchanged, dense_close};

static bool check_layout(const InputFile *file, const DenseLayout *layout, Error *error) {
  if (!shape_is_sane(&layout->shape))
    return FAIL_FILE(error, file->path, "the shape %s is too large",
                     shape_label(&layout->shape).text);
  const int64_t needed = shape_count(&layout->shape) * dtype_size(layout->dtype);
  const int64_t present = max64(file->size - layout->offset, 0);
  return needed <= present ||
         FAIL_FILE(error, file->path,
                   "is too short: %s %s takes %" PRId64 " bytes, but it holds %" PRId64,
                   dtype_name(layout->dtype), shape_label(&layout->shape).text, needed, present);
}

static void describe(DenseSource *dense, const DenseLayout *layout, bool map) {
  const int rank = layout->shape.rank, size = dtype_size(layout->dtype);
  const char *mapping = map ? input_file_map(dense->file) : NULL;
  dense->offset = layout->offset;
  dense->source = (Source){.methods = &dense_methods,
                           .path = dense->file->path,
                           .dtype = layout->dtype,
                           .shape = layout->shape,
                           .byte_swapped = size > 1 && layout->big_endian != MACHINE_IS_BIG_ENDIAN,
                           .memory = mapping ? mapping + layout->offset : NULL};
  int axes[MAX_RANK];
  for (int level = 0; level < rank; level++)
    axes[level] = layout->fortran_order ? rank - 1 - level : level;
  strides_in_order(&layout->shape, size, axes, dense->source.strides);
}

Source *dense_source_open(const SourceRequest *request, DenseLocator *locate, Error *error) {
  DenseSource *dense = allocate(sizeof *dense, error);
  if (!dense) return NULL;
  DenseLayout layout = {0};
  dense->file = input_file_open(request->path, error);
  if (!dense->file || !locate(dense->file, request, &layout, error) ||
      !check_layout(dense->file, &layout, error)) {
    dense_close(&dense->source);
    return NULL;
  }
  describe(dense, &layout, request->map);
  return &dense->source;
}
