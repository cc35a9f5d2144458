/* Loops that look bytes up in a table. */
#include <string.h>
#ifdef __AVX512F__
#include <immintrin.h>
#endif

#include "ops/loops/install.h"

ALWAYS_INLINE void look_up(size_t groups, const Cursor *cursors, const int *uses, size_t size) {
  Cursor to = cursors[uses[0]], keys = cursors[uses[1]];
  const char *table = cursors[uses[2]].at;
  for (; groups; groups--, to.at += to.stride, keys.at += keys.stride)
#pragma GCC unroll 16
    for (size_t i = 0; i < GROUP; i++)
      memcpy(to.at + i * size, table + (uint8_t)keys.at[i] * size, size);
}

#define FOR_EACH_SIZE(apply) apply(1) apply(2) apply(4) apply(8)
#define DEFINE_LOOK_UP(size)                                                                       \
  static void look_up_##size(size_t groups, const Cursor *cursors, const int *uses) {              \
    look_up(groups, cursors, uses, size);                                                          \
  }
FOR_EACH_SIZE(DEFINE_LOOK_UP)

#ifdef __AVX512F__
#define WITH_VBMI [[gnu::target("avx512vbmi")]]

/* Four vectors hold one byte of every entry. */
WITH_VBMI ALWAYS_INLINE void permute(size_t groups, const Cursor *cursors, const int *uses,
                                     size_t size) {
  Cursor to = cursors[uses[0]], keys = cursors[uses[1]];
  const char *table = cursors[uses[2]].at;
  __m512i planes[sizeof(Scalar)][4], bytes[sizeof(Scalar)];
#pragma omp simd
  for (size_t i = 0; i < TABLE_ENTRIES; i++)
#pragma GCC unroll 8
    for (size_t j = 0; j < size; j++) ((char *)planes[j])[i] = table[i * size + j];
  for (; groups; groups--, to.at += to.stride, keys.at += keys.stride) {
    const __m512i key = _mm512_loadu_si512(keys.at);
#pragma GCC unroll 8
    for (size_t j = 0; j < size; j++)
      bytes[j] = _mm512_mask_blend_epi8(_mm512_movepi8_mask(key),
                                        _mm512_permutex2var_epi8(planes[j][0], key, planes[j][1]),
                                        _mm512_permutex2var_epi8(planes[j][2], key, planes[j][3]));
#pragma omp simd
    for (size_t i = 0; i < GROUP; i++)
#pragma GCC unroll 8
      for (size_t j = 0; j < size; j++) to.at[i * size + j] = ((char *)&bytes[j])[i];
  }
}

#define DEFINE_PERMUTE(size)                                                                       \
  WITH_VBMI static void permute_##size(size_t groups, const Cursor *cursors, const int *uses) {    \
    permute(groups, cursors, uses, size);                                                          \
  }
FOR_EACH_SIZE(DEFINE_PERMUTE)
#endif

void PASTE(install_look_ups, ISA)(Loops *loops) {
#define INSTALL_LOOK_UP(size)                                                                      \
  loops->look_up[size] = look_up_##size, loops->look_up_costs[size] = 2 * loops->vector_bytes;
  FOR_EACH_SIZE(INSTALL_LOOK_UP)

#ifdef __AVX512F__
  if (!__builtin_cpu_supports("avx512vbmi")) return;
#define INSTALL_PERMUTE(size)                                                                      \
  loops->look_up[size] = permute_##size, loops->look_up_costs[size] = 24 + 6 * (size);
  FOR_EACH_SIZE(INSTALL_PERMUTE)

#endif
}
