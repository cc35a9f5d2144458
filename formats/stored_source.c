/* The entry is summed in slabs. Whoever first reads from a slab sums it, so that the work is shared
 * and the disk read once; what is left, or was mapped, is summed at the end of the run. */
#include "formats/stored_source.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "formats/file_error.h"

enum { SLAB_BYTES = 1 << 20, BATCH_BYTES = 64 << 10 };

typedef struct Slab {
  atomic_bool taken;
  uint32_t crc;
} Slab;

typedef struct StoredSource {
  Source source;
  InputFile *file;
  Piece entry;
  int64_t array_offset; /* in the entry */
  Slab slabs[];         /* and then the path */
} StoredSource;

static int64_t slab_size(const StoredSource *stored, int64_t slab) {
  return min64(SLAB_BYTES, stored->entry.size - slab * SLAB_BYTES);
}

static bool sum_slab(StoredSource *stored, int64_t number, Error *error) {
  Slab *slab = &stored->slabs[number];
  if (atomic_exchange(&slab->taken, true)) return true;
  const int64_t start = stored->entry.offset + number * SLAB_BYTES,
                size = slab_size(stored, number);
  unsigned char batch[BATCH_BYTES];
  for (int64_t done = 0, count; done < size; done += count) {
    count = min64(BATCH_BYTES, size - done);
    if (!input_file_read(stored->file, start + done, batch, count, error)) return false;
    slab->crc = (uint32_t)crc32(slab->crc, batch, (uInt)count);
  }
  return true;
}

static bool stored_read(Source *source, const Window *region, void *data, Error *error) {
  StoredSource *stored = (StoredSource *)source;
  int64_t first = stored->array_offset;
  for (int axis = 0; axis < region->rank; axis++)
    first += region->axes[axis].start * source->strides[axis];
  const int64_t end = first + window_count(region) * dtype_size(source->dtype);
  for (int64_t slab = first / SLAB_BYTES; slab * SLAB_BYTES < end; slab++)
    if (!sum_slab(stored, slab, error)) return false;
  return dense_read_region(stored->file, stored->entry.offset + stored->array_offset, source,
                           region, data, error);
}

static bool stored_check(Source *source, Error *error) {
  StoredSource *stored = (StoredSource *)source;
  uLong crc = 0;
  for (int64_t slab = 0; slab * SLAB_BYTES < stored->entry.size; slab++) {
    if (!sum_slab(stored, slab, error)) return false;
    crc = crc32_combine(crc, stored->slabs[slab].crc, slab_size(stored, slab));
  }
  return input_file_check_unchanged(stored->file, error) &&
         (crc == stored->entry.crc ||
          FAIL_FILE(error, source->path, "is damaged: its checksum does not match"));
}

static void stored_close(Source *source) {
  input_file_close(((StoredSource *)source)->file);
  free(source);
}

Source *stored_source_in(InputFile *file, const char *path, const Piece *entry,
                         const DenseLayout *layout, bool map, Error *error) {
  static const SourceMethods methods = {stored_read, stored_check, stored_close};
  const size_t slabs = (size_t)divide_up(entry->size, SLAB_BYTES), path_size = strlen(path) + 1;
  StoredSource *stored = allocate(sizeof *stored + slabs * sizeof(Slab) + path_size, error);
  if (!stored) return nullptr;
  const char *mapping = map ? input_file_map(file) : nullptr;
  stored->source = (Source){&methods, memcpy(stored->slabs + slabs, path, path_size),
                            .memory = mapping ? mapping + entry->offset + layout->offset : nullptr};
  dense_describe(layout, &stored->source);
  stored->file = input_file_share(file);
  stored->entry = *entry;
  stored->array_offset = layout->offset;
  return &stored->source;
}
