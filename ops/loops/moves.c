/* Loops that only move elements. Each is written once, for any element size, and inlined where the
 * size, and often a stride, is a constant: that is what lets the compiler vectorise it. */
#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "ops/loops/transposing.h"

enum { SHORT_ROW = 8, LINE = 64 };

ALWAYS_INLINE void split(size_t groups, const Cursor *cursors, const int *uses, int size,
                         int lanes) {
  Cursor from = cursors[uses[lanes]];
  char *to[MAX_LANES];
  for (int lane = 0; lane < lanes; lane++) to[lane] = cursors[uses[lane]].at;
  for (size_t first = 0; first < groups * GROUP; first += GROUP, from.at += from.stride)
#pragma omp simd
    for (size_t i = 0; i < GROUP; i++)
#pragma GCC unroll 8
      for (int lane = 0; lane < lanes; lane++)
        memcpy(to[lane] + (first + i) * size, from.at + (i * lanes + lane) * size, size);
}

ALWAYS_INLINE void interleave_group(char *to, const Cursor *from, int size, int lanes) {
#pragma omp simd
  for (size_t i = 0; i < GROUP; i++)
#pragma GCC unroll 8
    for (int lane = 0; lane < lanes; lane++)
      memcpy(to + (i * lanes + lane) * size, from[lane].at + i * size, size);
}

ALWAYS_INLINE void join(size_t groups, const Cursor *cursors, const int *uses, int size,
                        int lanes) {
  Cursor to = cursors[uses[0]], from[MAX_LANES];
  for (int lane = 0; lane < lanes; lane++) from[lane] = cursors[uses[1 + lane]];
  for (; groups; groups--, to.at += to.stride) {
    interleave_group(to.at, from, size, lanes);
    for (int lane = 0; lane < lanes; lane++) from[lane].at += from[lane].stride;
  }
}

/* clang-format off */
#define FOR_EACH_LAYOUT(X) /* X(size, lanes) */                                                    \
  X(1, 2) X(1, 3) X(1, 4) X(1, 8)   X(2, 2) X(2, 3) X(2, 4) X(2, 8)                                \
  X(4, 2) X(4, 3) X(4, 4) X(4, 8)   X(8, 2) X(8, 3) X(8, 4) X(8, 8)
/* clang-format on */

#define DEFINE_SPLIT_AND_JOIN(size, lanes)                                                         \
  static void split_##size##_##lanes(size_t groups, const Cursor *cursors, const int *uses) {      \
    split(groups, cursors, uses, size, lanes);                                                     \
  }                                                                                                \
  static void join_##size##_##lanes(size_t groups, const Cursor *cursors, const int *uses) {       \
    join(groups, cursors, uses, size, lanes);                                                      \
  }
FOR_EACH_LAYOUT(DEFINE_SPLIT_AND_JOIN)

ALWAYS_INLINE void copy_run(char *restrict to, int64_t to_stride, const char *restrict from,
                            int64_t from_stride, int64_t count, int64_t size) {
  for (int64_t i = 0; i < count; i++) memcpy(to + i * to_stride, from + i * from_stride, size);
}

ALWAYS_INLINE void copy_row(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                            int64_t count, int64_t size) {
  if (to_stride != size)
    copy_run(to, to_stride, from, from_stride, count, size);
  else if (from_stride == size)
    memcpy(to, from, (size_t)(count * size));
  else if (from_stride == 0 && size == 1)
    memset(to, *from, (size_t)count);
  else if (from_stride == 0)
    copy_run(to, size, from, 0, count, size);
  else if (from_stride == -size)
    copy_run(to, size, from, -size, count, size);
  else if (from_stride == 2 * size)
    copy_run(to, size, from, 2 * size, count, size);
  else if (from_stride == 3 * size)
    copy_run(to, size, from, 3 * size, count, size);
  else if (from_stride == 4 * size)
    copy_run(to, size, from, 4 * size, count, size);
  else
    copy_run(to, size, from, from_stride, count, size);
}

/* Rows of a constant length, packed into `to`. */
ALWAYS_INLINE void pack_rows(char *restrict to, const char *restrict from, int64_t row_stride,
                             int64_t col_stride, int64_t rows, int cols, int64_t size) {
  for (int64_t row = 0; row < rows; row++)
#pragma GCC unroll 8
    for (int col = 0; col < cols; col++)
      memcpy(to + (row * cols + col) * size, from + row * row_stride + col * col_stride, size);
}

ALWAYS_INLINE void pack_short_rows(char *to, Plane from, int64_t rows, int cols, int64_t size) {
  if (from.col_stride == 0 && from.row_stride == size) /* each element repeated */
    pack_rows(to, from.at, size, 0, rows, cols, size);
  else if (from.col_stride == -size && from.row_stride == cols * size) /* BGR as RGB */
    pack_rows(to, from.at, cols * size, -size, rows, cols, size);
  else if (cols == 3 && from.col_stride == size && from.row_stride == 4 * size) /* RGB of RGBA */
    pack_rows(to, from.at, 4 * size, size, rows, cols, size);
  else if (from.row_stride == size) /* planes as pixels */
    pack_rows(to, from.at, size, from.col_stride, rows, cols, size);
  else
    pack_rows(to, from.at, from.row_stride, from.col_stride, rows, cols, size);
}

ALWAYS_INLINE void copy_sized(Plane to, Plane from, int64_t rows, int64_t cols, int64_t size) {
  if (to.col_stride == size && to.row_stride == cols * size && rows > 1) {
    switch (cols) {
    case 2: pack_short_rows(to.at, from, rows, 2, size); return;
    case 3: pack_short_rows(to.at, from, rows, 3, size); return;
    case 4: pack_short_rows(to.at, from, rows, 4, size); return;
    case 8: pack_short_rows(to.at, from, rows, 8, size); return;
    default: break;
    }
  }
  const bool transposing = to.col_stride == size && from.row_stride == size &&
                           from.col_stride != 0 && size <= (int64_t)sizeof(Scalar);
  if (transposing && transpose(to, from, rows, cols, size)) return;
  for (int64_t row = 0; row < rows; row++)
    copy_row(plane_at(to, row, 0).at, to.col_stride, plane_at(from, row, 0).at, from.col_stride,
             cols, size);
}

static Plane transposed(Plane plane) {
  return (Plane){plane.at, plane.col_stride, plane.row_stride};
}

static void copy(Plane to, Plane from, int64_t rows, int64_t cols, int64_t size);

/* One row over and over: each move doubles what is there. */
static void repeat_row(Plane to, Plane from, int64_t rows, int64_t cols, int64_t size) {
  copy(to, from, 1, cols, size);
  for (int64_t done = 1; done < rows; done *= 2)
    memcpy(to.at + done * to.row_stride, to.at, (size_t)(min64(done, rows - done) * to.row_stride));
}

static void copy(Plane to, Plane from, int64_t rows, int64_t cols, int64_t size) {
  if (from.row_stride == 0 && rows > SHORT_ROW && to.col_stride == size &&
      to.row_stride == cols * size) {
    repeat_row(to, from, rows, cols, size);
    return;
  }
  const bool packed = to.row_stride == cols * size && lanes_can_interleave(cols);
  const bool columns_are_better = to.row_stride == size || (cols < SHORT_ROW && !packed);
  if (columns_are_better && rows > 1 && (cols < rows || to.col_stride != size)) {
    const int64_t longer = rows;
    to = transposed(to), from = transposed(from), rows = cols, cols = longer;
  }
  switch (size) {
  case 1: copy_sized(to, from, rows, cols, 1); break;
  case 2: copy_sized(to, from, rows, cols, 2); break;
  case 4: copy_sized(to, from, rows, cols, 4); break;
  case 8: copy_sized(to, from, rows, cols, 8); break;
  case 16: copy_sized(to, from, rows, cols, 16); break;
  default:
    for (int64_t row = 0; row < rows; row++)
      copy_row(plane_at(to, row, 0).at, to.col_stride, plane_at(from, row, 0).at, from.col_stride,
               cols, size);
  }
}

/* Each row is one element over and over. What a row writes too much, the next writes again. */
ALWAYS_INLINE void spread_sized(char *to, Plane from, int64_t rows, int64_t cols, int64_t size) {
  for (; rows; rows--, to += cols * size, from.at += from.row_stride) {
    char element[2 * sizeof(Scalar)];
    memcpy(element, from.at, size);
    for (int64_t at = 0; at < cols * size; at += LINE)
      copy_run(to + at, size, element, 0, LINE / size, size);
  }
}

static void pack(char *to, Plane from, int64_t rows, int64_t cols, int64_t size) {
  switch (from.col_stride || (rows > 1 && lanes_can_interleave(cols)) ? 0 : size) {
  case 1: spread_sized(to, from, rows, cols, 1); break;
  case 2: spread_sized(to, from, rows, cols, 2); break;
  case 4: spread_sized(to, from, rows, cols, 4); break;
  case 8: spread_sized(to, from, rows, cols, 8); break;
  default:
    if (rows == 1 && from.col_stride == size)
      memcpy(to, from.at, (size_t)(cols * size));
    else
      copy((Plane){to, cols * size, size}, from, rows, cols, size);
  }
}

static void count_up(int64_t *to, Plane from, int64_t rows, int64_t cols) {
  for (int64_t row = 0; row < rows; row++)
    for (int64_t col = 0, index = (intptr_t)from.at + row * from.row_stride; col < cols;
         col++, index += from.col_stride)
      *to++ = index;
}

ALWAYS_INLINE void gather_sized(char *restrict to, Plane from, int64_t stride, const void *indices,
                                int64_t rows, int64_t cols, int64_t size) {
  typedef int64_t __attribute__((aligned(1))) Index;
  const Index *index = indices;
  if (from.col_stride == 0 && stride == size) { /* a plain lookup table */
    for (int64_t row = 0; row < rows; row++, from.at += from.row_stride)
#pragma GCC unroll 4
      for (int64_t col = 0; col < cols; col++, to += size)
        memcpy(to, from.at + *index++ * size, size);
    return;
  }
  for (int64_t row = 0; row < rows; row++)
    for (int64_t col = 0; col < cols; col++, to += size)
      memcpy(to, plane_at(from, row, col).at + *index++ * stride, size);
}

static void gather(void *to, Plane from, int64_t stride, const void *indices, int64_t rows,
                   int64_t cols, int64_t size) {
  switch (size) {
  case 1: gather_sized(to, from, stride, indices, rows, cols, 1); break;
  case 2: gather_sized(to, from, stride, indices, rows, cols, 2); break;
  case 4: gather_sized(to, from, stride, indices, rows, cols, 4); break;
  case 8: gather_sized(to, from, stride, indices, rows, cols, 8); break;
  default: gather_sized(to, from, stride, indices, rows, cols, 16); break;
  }
}

/* Copies every element and advances past those that stay: there is no branch to mispredict. */
ALWAYS_INLINE int64_t compress_sized(char *restrict to, const char *restrict from,
                                     const uint8_t *mask, int64_t count, int64_t size) {
  int64_t kept = 0, i = 0;
#ifdef __AVX512F__
  for (; (size == 4 || size == 8) && i + LINE / size <= count; i += LINE / size) {
    const __m128i flags = _mm_maskz_loadu_epi8((__mmask16)((1 << LINE / size) - 1), mask + i);
    const __mmask16 keep = _mm_test_epi8_mask(flags, flags);
    const __m512i all = _mm512_loadu_si512(from + i * size);
    _mm512_storeu_si512(to + kept * size,
                        size == 4 ? _mm512_mask_compress_epi32(all, keep, all)
                                  : _mm512_mask_compress_epi64(all, (__mmask8)keep, all));
    kept += __builtin_popcount(keep);
  }
#endif
#pragma GCC unroll 4
  for (; i < count; i++) {
    memcpy(to + kept * size, from + i * size, size);
    kept += mask[i];
  }
  return kept;
}

static int64_t compress(void *to, const void *from, const uint8_t *mask, int64_t count,
                        int64_t size) {
  if (!memchr(mask, 1, (size_t)count)) return 0;
  switch (size) {
  case 1: return compress_sized(to, from, mask, count, 1);
  case 2: return compress_sized(to, from, mask, count, 2);
  case 4: return compress_sized(to, from, mask, count, 4);
  case 8: return compress_sized(to, from, mask, count, 8);
  default: return compress_sized(to, from, mask, count, 16);
  }
}

#ifdef __x86_64__
ALWAYS_INLINE void stream_line(char *to, const char *from) {
#if defined(__AVX512F__)
  _mm512_stream_si512((void *)to, _mm512_loadu_si512(from));
#elif defined(__AVX2__)
  for (int i = 0; i < 2; i++)
    _mm256_stream_si256((__m256i *)to + i, _mm256_loadu_si256((const __m256i *)from + i));
#else
  for (int i = 0; i < 4; i++)
    _mm_stream_si128((__m128i *)to + i, _mm_loadu_si128((const __m128i *)from + i));
#endif
}

/* Streams what it can of a part of a line too: the CPU joins it to the next call's part. */
ALWAYS_INLINE void stream_part(char *to, const char *from, size_t bytes) {
  if (((uintptr_t)to | bytes) % sizeof(int) != 0) {
    memcpy(to, from, bytes);
    return;
  }
  for (size_t at = 0; at < bytes; at += sizeof(int)) {
    int word;
    memcpy(&word, from + at, sizeof word);
    _mm_stream_si32((int *)(to + at), word);
  }
}

static void stream(void *to, const void *from, size_t bytes) {
  size_t at = -(uintptr_t)to % LINE;
  if (at > bytes) at = bytes;
  stream_part(to, from, at);
  for (; at + LINE <= bytes; at += LINE) stream_line((char *)to + at, (const char *)from + at);
  stream_part((char *)to + at, (const char *)from + at, bytes - at);
}

static void finish_streaming(void) {
  _mm_sfence();
}
#else
static void stream(void *to, const void *from, size_t bytes) {
  memcpy(to, from, bytes);
}

static void finish_streaming(void) {}
#endif

void PASTE(install_moves, ISA)(Loops *loops) {
#define INSTALL_SPLIT_AND_JOIN(size, lanes)                                                        \
  loops->split[size][lanes] = split_##size##_##lanes;                                              \
  loops->join[size][lanes] = join_##size##_##lanes;
  FOR_EACH_LAYOUT(INSTALL_SPLIT_AND_JOIN)
  loops->copy = copy;
  loops->pack = pack;
  loops->count = count_up;
  loops->gather = gather;
  loops->compress = compress;
  loops->stream = stream;
  loops->finish_streaming = finish_streaming;
}
