/* The loops of a fold, for any types. They are inlined where `rule` is a constant. */
#pragma once

#include <string.h>

#include "ops/loops/install.h"

typedef struct FoldRule {
  void (*combine)(void *total, const void *value, Scalar k);
  size_t total_size, value_size;
} FoldRule;

/* Folds value i into total i. */
ALWAYS_INLINE void fold_across(FoldRule rule, char *totals, const char *values, size_t count,
                               Scalar k) {
#pragma omp simd
  for (size_t i = 0; i < count; i++)
    rule.combine(totals + i * rule.total_size, values + i * rule.value_size, k);
}

ALWAYS_INLINE void fold_four_runs(FoldRule rule, char *restrict totals, const char *restrict values,
                                  size_t cols, ptrdiff_t row_stride, Scalar k) {
  for (size_t i = 0; i < cols; i++)
#pragma GCC unroll 4
    for (ptrdiff_t row = 0; row < 4; row++)
      rule.combine(totals + i * rule.total_size, values + row * row_stride + i * rule.value_size,
                   k);
}

ALWAYS_INLINE void prefetch_four_groups(FoldRule rule, const char *first, ptrdiff_t row_stride) {
  static_assert(GROUP == 64, "a group has a cache line for each byte of an element");
#pragma GCC unroll 32
  for (size_t i = 0; i < 4 * rule.value_size; i++)
    __builtin_prefetch(first + (ptrdiff_t)(i % 4) * row_stride + i / 4 * GROUP);
}

/* Each total is loaded once for four rows, whose loads from memory also overlap. */
ALWAYS_INLINE void fold_four_rows(FoldRule rule, char *restrict totals, const char *restrict values,
                                  size_t cols, ptrdiff_t row_stride, FoldExtras extras) {
  size_t col = 0;
  for (; extras.ahead && col + GROUP <= cols; col += GROUP) {
    const size_t later = col + extras.ahead;
    prefetch_four_groups(rule,
                         later < cols ? values + later * rule.value_size
                                      : values + 4 * row_stride + (later - cols) * rule.value_size,
                         row_stride);
    fold_four_runs(rule, totals + col * rule.total_size, values + col * rule.value_size, GROUP,
                   row_stride, extras.k);
  }
  fold_four_runs(rule, totals + col * rule.total_size, values + col * rule.value_size, cols - col,
                 row_stride, extras.k);
}

/* `period` is 1, or FOLD_LANES; either way the totals stay in registers. */
ALWAYS_INLINE void fold_along(FoldRule rule, char *restrict totals, size_t period,
                              const char *restrict values, size_t count, Scalar k) {
  for (size_t i = 0; period == 1 && i < count; i++)
    rule.combine(totals, values + i * rule.value_size, k);
  for (size_t i = 0; period > 1 && i < count; i += FOLD_LANES)
    fold_across(rule, totals, values + i * rule.value_size, FOLD_LANES, k);
}

/* Returns how many values it has folded. */
ALWAYS_INLINE size_t fold_from_memory(FoldRule rule, char *restrict totals, size_t period,
                                      const char *restrict values, size_t count,
                                      FoldExtras extras) {
  enum { LINE = 64, PIECE_BYTES = 16 * LINE };
  const size_t piece = PIECE_BYTES / rule.value_size;
  for (size_t left = count / piece; left; left--, values += PIECE_BYTES) {
#pragma GCC unroll 16
    for (size_t at = 0; at < PIECE_BYTES; at += LINE)
      __builtin_prefetch(values + extras.ahead * rule.value_size + at);
    fold_along(rule, totals, period, values, piece, extras.k);
  }
  return count - count % piece;
}

ALWAYS_INLINE void fold_by(FoldRule rule, char *restrict totals, size_t period, size_t phase,
                           const char *restrict values, size_t count, FoldExtras extras) {
  const Scalar k = extras.k;
  if (extras.ahead && !extras.row_stride) {
    const size_t done = period == 1
                            ? fold_from_memory(rule, totals, 1, values, count, extras)
                            : fold_from_memory(rule, totals, FOLD_LANES, values, count, extras);
    count -= done, values += done * rule.value_size;
  }
  if (period == 1) {
    fold_along(rule, totals, 1, values, count, k);
    return;
  }
  if (phase) {
    const size_t run = count < period - phase ? count : period - phase;
    fold_across(rule, totals + phase * rule.total_size, values, run, k);
    count -= run, values += run * rule.value_size;
  }
  const ptrdiff_t stride =
      extras.row_stride ? extras.row_stride : (ptrdiff_t)(period * rule.value_size);
  if (period == FOLD_LANES) /* these totals stay in registers */
    for (; count >= FOLD_LANES; count -= FOLD_LANES, values += stride)
      fold_across(rule, totals, values, FOLD_LANES, k);
  for (; count >= 4 * period; count -= 4 * period, values += 4 * stride)
    fold_four_rows(rule, totals, values, period, stride, extras);
  for (size_t run; count; count -= run, values += stride) {
    run = count < period ? count : period;
    fold_across(rule, totals, values, run, k);
  }
}

ALWAYS_INLINE void fold_lanes_by(FoldRule rule, char *totals, size_t outer, size_t inner) {
  for (; outer; outer--, totals += FOLD_LANES * inner * rule.total_size)
#pragma GCC unroll 4
    for (size_t half = FOLD_LANES / 2; half; half /= 2)
      fold_across(rule, totals, totals + half * inner * rule.total_size, half * inner, 0);
}
