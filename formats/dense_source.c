#include "formats/dense_source.h"

#include <inttypes.h>
#include <stdlib.h>

#include "formats/file_error.h"
#include "formats/runs.h"
#include "formats/strided_copy.h"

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

/* Packs `count` turns of the loop at `level`. */
static void gather(const Runs *runs, int level, int64_t count, char *to, const char *from) {
  const RunLoop *loop = &runs->loops[level];
  if (level == 0) {
    copy_strided(to, runs->size, from, loop->stride, count, runs->size);
    return;
  }
  for (int64_t i = 0; i < count; i++)
    gather(runs, level - 1, runs->loops[level - 1].count, to + i * loop->packed_stride,
           from + i * loop->stride);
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
[[gnu::noinline]] static bool read_batches(const InputFile *file, const Runs *runs, int level,
                                           int64_t offset, char *to, Error *error) {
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

bool dense_read_region(const InputFile *file, int64_t offset, const Source *source,
                       const Window *region, void *data, Error *error) {
  Runs runs;
  runs_of_region(region, source->strides, dtype_size(source->dtype), &runs);
  return read_loop(file, &runs, runs.depth - 1, offset + runs.start, data, error);
}

static bool dense_read(Source *source, const Window *region, void *data, Error *error) {
  const DenseSource *dense = (DenseSource *)source;
  return dense_read_region(dense->file, dense->offset, source, region, data, error);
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

bool dense_check_layout(const char *path, int64_t file_size, const DenseLayout *layout,
                        Error *error) {
  if (!shape_is_sane(&layout->shape))
    return FAIL_FILE(error, path, "the shape %s is too large", shape_label(&layout->shape).text);
  const int64_t needed = shape_count(&layout->shape) * dtype_size(layout->dtype);
  const int64_t present = max64(file_size - layout->offset, 0);
  return needed <= present ||
         FAIL_FILE(error, path,
                   "is too short: %s %s takes %" PRId64 " bytes, but it holds %" PRId64,
                   dtype_name(layout->dtype), shape_label(&layout->shape).text, needed, present);
}

void dense_describe(const DenseLayout *layout, Source *source) {
  const int rank = layout->shape.rank, size = dtype_size(layout->dtype);
  source->dtype = layout->dtype;
  source->shape = layout->shape;
  source->byte_swapped = size > 1 && layout->big_endian != MACHINE_IS_BIG_ENDIAN;
  int axes[MAX_RANK];
  for (int level = 0; level < rank; level++)
    axes[level] = layout->fortran_order ? rank - 1 - level : level;
  strides_in_order(&layout->shape, size, axes, source->strides);
}

Source *dense_source_in(InputFile *file, const DenseLayout *layout, bool map, Error *error) {
  if (!dense_check_layout(file->path, file->size, layout, error)) return nullptr;
  DenseSource *dense = allocate(sizeof *dense, error);
  if (!dense) return nullptr;
  const char *mapping = map ? input_file_map(file) : nullptr;
  *dense = (DenseSource){
      {&dense_methods, file->path, .memory = mapping ? mapping + layout->offset : nullptr},
      input_file_share(file),
      layout->offset};
  dense_describe(layout, &dense->source);
  return &dense->source;
}

Source *dense_source_open(const SourceRequest *request, DenseLocator *locate, Error *error) {
  DenseLayout layout = {};
  InputFile *file = input_file_open(request->path, error);
  Source *source = file && locate(file, request, &layout, error)
                       ? dense_source_in(file, &layout, request->map, error)
                       : nullptr;
  input_file_close(file);
  return source;
}
