/* Transposes in registers. It is inlined where `size` is a constant. */
#pragma once

#include <string.h>

#include "ops/loops/install.h"

/* Shuffles are quick within a part of a vector, so loads put the parts in their places. */
enum { PART_BYTES = 16, TRANSPOSED_AHEAD = 8192, THIN_STRIDE = 512 /* all in bytes */ };

#ifdef __x86_64__
#include <immintrin.h>

#if defined __AVX512F__
typedef __m512i Vector;
#define ON_VECTORS(name) _mm512_##name
#elif defined __AVX2__
typedef __m256i Vector;
#define ON_VECTORS(name) _mm256_##name
#else
typedef __m128i Vector;
#define ON_VECTORS(name) _mm_##name
#endif

ALWAYS_INLINE Vector load_parts(const char *first, [[maybe_unused]] int64_t step) {
#define PART(n) _mm_loadu_si128((const __m128i *)(first + (n) * step))
#if defined __AVX512F__
  const Vector half = _mm512_inserti32x4(_mm512_castsi128_si512(PART(0)), PART(1), 1);
  return _mm512_inserti32x4(_mm512_inserti32x4(half, PART(2), 2), PART(3), 3);
#elif defined __AVX2__
  return _mm256_set_m128i(PART(1), PART(0));
#else
  return PART(0);
#endif
}

/* Within each part, interleaves the lower halves into `to[0]` and the upper into `to[1]`. */
ALWAYS_INLINE void zip(Vector *to, Vector a, Vector b, int64_t size) {
#define ZIP(bits)                                                                                  \
  to[0] = ON_VECTORS(unpacklo_epi##bits)(a, b), to[1] = ON_VECTORS(unpackhi_epi##bits)(a, b)
  if (size == 1) ZIP(8);
  if (size == 2) ZIP(16);
  if (size == 4) ZIP(32);
  if (size == 8) ZIP(64);
}
#else
typedef struct Vector {
  char bytes[PART_BYTES];
} Vector;

ALWAYS_INLINE Vector load_parts(const char *first, [[maybe_unused]] int64_t step) {
  return *(const Vector *)first;
}

ALWAYS_INLINE void zip(Vector *to, Vector a, Vector b, int64_t size) {
  for (int64_t at = 0; at < PART_BYTES; at += size) {
    memcpy((char *)to + 2 * at, a.bytes + at, size);
    memcpy((char *)to + 2 * at + size, b.bytes + at, size);
  }
}
#endif

/* Writes `bytes` of as many rows as a part has elements. */
ALWAYS_INLINE void transpose_strip(Plane to, Plane from, int64_t bytes, int64_t size) {
  const int64_t count = PART_BYTES / size;
  Vector rows[PART_BYTES], zipped[PART_BYTES];
#pragma GCC unroll 16
  for (int64_t i = 0; i < count; i++)
    rows[i] =
        load_parts(from.at + i * from.col_stride, bytes > PART_BYTES ? count * from.col_stride : 0);
#pragma GCC unroll 4
  for (int64_t round = 1; round < count; round *= 2) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < count / 2; i++) zip(zipped + 2 * i, rows[i], rows[i + count / 2], size);
#pragma GCC unroll 16
    for (int64_t i = 0; i < count; i++) rows[i] = zipped[i];
  }
#pragma GCC unroll 16
  for (int64_t i = 0; i < count; i++) memcpy(to.at + i * to.row_stride, &rows[i], bytes);
}

/* A square whose side is `bytes`. Its columns are read whole and only once, since they may all
 * compete for one set of the cache. No CPU foresees so many short runs, hence the prefetches. */
ALWAYS_INLINE void transpose_square(Plane to, Plane from, int64_t ahead, int64_t bytes,
                                    int64_t size) {
  alignas(Vector) char columns[sizeof(Vector) * sizeof(Vector)];
#pragma GCC unroll 8
  for (int64_t col = 0; col < bytes / size; col++, from.at += from.col_stride) {
    __builtin_prefetch(from.at + ahead + bytes - 1);
    memcpy(columns + col * bytes, from.at, bytes);
  }
  __asm__("" : "+m"(columns)); /* or the parts would be taken out of registers */
  for (int64_t row = 0; row < bytes / size; row += PART_BYTES / size)
    transpose_strip(plane_at(to, row, 0), (Plane){columns + row * size, size, bytes}, bytes, size);
}

/* The last squares overlap the others. */
ALWAYS_INLINE void transpose_by(Plane to, Plane from, int64_t rows, int64_t cols, int64_t bytes,
                                int64_t size) {
  const int64_t side = bytes / size, ahead = side * divide_up(TRANSPOSED_AHEAD, rows * bytes);
  for (int64_t next = 0; next < cols; next += side) {
    const int64_t col = min64(next, cols - side);
    const int64_t reach = min64(ahead, cols - side - col) * from.col_stride;
    for (int64_t i = 0; reach && i < side; i++)
      __builtin_prefetch(plane_at(from, 0, col + i).at + reach);
    for (int64_t row = 0; row < rows; row += side)
      transpose_square(plane_at(to, min64(row, rows - side), col),
                       plane_at(from, min64(row, rows - side), col), reach, bytes, size);
  }
}

/* A few rows, whose elements lie close together, need neither prefetches nor a copy. */
ALWAYS_INLINE void transpose_thin(Plane to, Plane from, int64_t rows, int64_t cols, int64_t size) {
  const int64_t height = PART_BYTES / size, width = (int64_t)sizeof(Vector) / size;
  for (int64_t next = 0; next < cols; next += width)
    for (int64_t row = 0, col = min64(next, cols - width); row < rows; row += height)
      transpose_strip(plane_at(to, min64(row, rows - height), col),
                      plane_at(from, min64(row, rows - height), col), sizeof(Vector), size);
}

/* `to` is dense along its rows, and `from` down its columns. False if they are too short. */
ALWAYS_INLINE bool transpose(Plane to, Plane from, int64_t rows, int64_t cols, int64_t size) {
  const int64_t bytes = min64(rows, cols) * size;
  if (bytes >= PART_BYTES && cols * size >= (int64_t)sizeof(Vector) &&
      abs64(from.col_stride) < THIN_STRIDE)
    transpose_thin(to, from, rows, cols, size);
  else if (bytes >= (int64_t)sizeof(Vector))
    transpose_by(to, from, rows, cols, sizeof(Vector), size);
  else if (bytes >= PART_BYTES)
    transpose_by(to, from, rows, cols, PART_BYTES, size);
  return bytes >= PART_BYTES;
}
