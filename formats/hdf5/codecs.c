#include "formats/hdf5/codecs.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

#include "core/arithmetic.h"
#include "core/library.h"

bool make_room(Bytes *bytes, size_t size, Error *error) {
  *bytes = (Bytes){malloc(size + 1), size};
  return bytes->data || FAIL_NO_MEMORY(error);
}

/* ---- Deflate --------------------------------------------------------------------------------- */

static struct {
  typeof(libdeflate_alloc_compressor) *alloc_compressor;
  typeof(libdeflate_alloc_decompressor) *alloc_decompressor;
  typeof(libdeflate_free_compressor) *free_compressor;
  typeof(libdeflate_free_decompressor) *free_decompressor;
  typeof(libdeflate_zlib_compress) *compress;
  typeof(libdeflate_zlib_compress_bound) *bound;
  typeof(libdeflate_zlib_decompress) *decompress;
} zlib;

static bool load_deflate(Error *error) {
  static const Symbol symbols[] = {{"libdeflate_alloc_compressor", &zlib.alloc_compressor},
                                   {"libdeflate_alloc_decompressor", &zlib.alloc_decompressor},
                                   {"libdeflate_free_compressor", &zlib.free_compressor},
                                   {"libdeflate_free_decompressor", &zlib.free_decompressor},
                                   {"libdeflate_zlib_compress", &zlib.compress},
                                   {"libdeflate_zlib_compress_bound", &zlib.bound},
                                   {"libdeflate_zlib_decompress", &zlib.decompress},
                                   {}};
  static Library library = {LIBDEFLATE_SONAME, "libdeflate (libdeflate0)", symbols};
  return library_load(&library, error);
}

bool inflate_chunk(Bytes from, Bytes *to, Error *error) {
  if (!load_deflate(error)) return false;
  struct libdeflate_decompressor *decompressor = zlib.alloc_decompressor();
  if (!decompressor) return FAIL_NO_MEMORY(error);
  const bool inflated = zlib.decompress(decompressor, from.data, from.size, to->data, to->size,
                                        &to->size) == LIBDEFLATE_SUCCESS;
  zlib.free_decompressor(decompressor);
  return inflated || FAIL_DAMAGED(error, "it does not inflate");
}

static bool deflate(const void *data, size_t size, int level, Bytes *to, Error *error) {
  if (!load_deflate(error)) return false;
  struct libdeflate_compressor *compressor = zlib.alloc_compressor(level);
  if (!compressor) return FAIL_NO_MEMORY(error);
  const bool has_room = make_room(to, zlib.bound(compressor, size), error);
  if (has_room) to->size = zlib.compress(compressor, data, size, to->data, to->size);
  zlib.free_compressor(compressor);
  return has_room;
}

/* ---- Shuffle: the first byte of every element, then the second ... --------------------------- */

[[gnu::always_inline]] static inline void transpose_bytes(char *restrict to,
                                                          const char *restrict from, size_t count,
                                                          size_t width, bool undo) {
#pragma omp simd
  for (size_t i = 0; i < count; i++) {
#pragma GCC unroll 8
    for (size_t byte = 0; byte < width; byte++)
      if (undo)
        to[i * width + byte] = from[byte * count + i];
      else
        to[byte * count + i] = from[i * width + byte];
  }
}

[[gnu::always_inline]] static inline void shuffle(char *to, const char *from, size_t size,
                                                  size_t width, bool undo) {
  const size_t count = size / width;
  switch (width) { /* a constant width lets the loop use vectors */
  case 2: transpose_bytes(to, from, count, 2, undo); break;
  case 4: transpose_bytes(to, from, count, 4, undo); break;
  case 8: transpose_bytes(to, from, count, 8, undo); break;
  default: transpose_bytes(to, from, count, width, undo);
  }
  memcpy(to + count * width, from + count * width, size - count * width);
}

bool unshuffle(size_t width, Bytes from, Bytes *to, Error *error) {
  if (from.size > to->size || width == 0) return FAIL_DAMAGED(error, "it cannot be unshuffled");
  shuffle(to->data, from.data, to->size = from.size, width, true);
  return true;
}

bool deflate_chunk(const void *chunk, size_t size, size_t element_size, int level, Bytes *stored,
                   Error *error) {
  if (element_size == 1) return deflate(chunk, size, level, stored, error);
  Bytes shuffled;
  if (!make_room(&shuffled, size, error)) return false;
  shuffle(shuffled.data, chunk, size, element_size, false);
  const bool deflated = deflate(shuffled.data, size, level, stored, error);
  free(shuffled.data);
  return deflated;
}

/* ---- Fletcher's checksum, which the library does not export ---------------------------------- */

static uint32_t ones_complement(uint64_t sum) {
  return sum ? (uint32_t)((sum - 1) % 0xffff + 1) : 0;
}

/* Of big-endian words. A block adds to the second sum at once, so that the loop can use vectors. */
static uint32_t fletcher32(const uint8_t *bytes, size_t size) {
  enum { BLOCK = 256 };
  uint64_t first = 0, second = 0;
  for (size_t words = size / 2, count; words; words -= count, bytes += 2 * count) {
    count = words < BLOCK ? words : BLOCK;
    uint32_t sum = 0, weighted = 0;
#pragma omp simd reduction(+ : sum, weighted)
    for (size_t i = 0; i < count; i++) {
      const uint16_t word = (uint16_t)(bytes[2 * i] << 8 | bytes[2 * i + 1]);
      sum += word;
      weighted += (uint32_t)word * (uint16_t)(count - i);
    }
    second = ones_complement(second + count * first + weighted);
    first = ones_complement(first + sum);
  }
  if (size % 2) second += first += (uint64_t)*bytes << 8;
  return ones_complement(second) << 16 | ones_complement(first);
}

/* Before version 1.6.3, the library swapped the bytes of each half. */
bool strip_checksum(Bytes *bytes, Error *error) {
  if (bytes->size < 4) return FAIL_DAMAGED(error, "it has no checksum");
  bytes->size -= 4;
  const uint8_t *data = (uint8_t *)bytes->data, *end = data + bytes->size;
  const uint32_t sum = fletcher32(data, bytes->size);
  return sum == (end[0] | end[1] << 8 | end[2] << 16 | (uint32_t)end[3] << 24) ||
         sum == (end[1] | end[0] << 8 | end[3] << 16 | (uint32_t)end[2] << 24) ||
         FAIL_DAMAGED(error, "its checksum is wrong");
}
