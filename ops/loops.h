/* The CPU's vector loops, built from the formulas once for each instruction set.
 *
 * A loop takes whole groups of elements, so it has no tail, and a maths routine sees every element
 * at the same vector width. Its caller pads what is left over. */
#pragma once

#include "ops/primitive.h"

enum {
  GROUP = 64,                        /* elements */
  MAX_LANES = 8,                     /* scalars that one element of an operand may interleave */
  FOLD_LANES = 16,                   /* running totals of a reduction, where it keeps several */
  TABLE_ENTRIES = 256,               /* one for each byte */
  FOLD_KINDS = PRIMITIVE_MINIMUM + 1 /* the primitives that can fold come first */
};

enum { BASELINE_BYTES = 16, AVX2_BYTES = 32, AVX512_BYTES = 64 }; /* in a vector */

/* Where an operand's groups are. With a stride of 0, one group of equal elements stands for all of
 * them. */
typedef struct Cursor {
  char *at;
  size_t stride;
} Cursor;

/* `uses` numbers the cursors of the results, then those of the operands; a primitive's loop takes
 * one and MAX_OPERANDS of them. A result may replace an operand of the same element size. */
typedef void Loop(size_t groups, const Cursor *cursors, const int *uses);

typedef struct FoldExtras {
  Scalar k;           /* for the folds of keys */
  int64_t row_stride; /* in bytes, from one period's values to the next's; 0 if they are adjacent */
  size_t ahead; /* how many elements ahead to prefetch, or 0. Without a row stride, the period is
                   then 1 or FOLD_LANES, and there is no phase */
} FoldExtras;

/* Folds element i of `values` into totals[(phase + i) % period], in order. */
typedef void Fold(void *totals, size_t period, size_t phase, const void *values, size_t count,
                  const FoldExtras *extras);

/* `totals` is [outer][FOLD_LANES][inner]. Folds the upper half of the lanes into the lower, until
 * the first holds them all. */
typedef void FoldLanes(void *totals, size_t outer, size_t inner);

/* A rectangle of elements in memory. Strides are in bytes. */
typedef struct Plane {
  char *at;
  int64_t row_stride, col_stride;
} Plane;

static inline Plane plane_at(Plane plane, int64_t row, int64_t col) {
  plane.at += row * plane.row_stride + col * plane.col_stride;
  return plane;
}

enum { IDIOM_OPERANDS = 5, IDIOM_CLAUSES = 9 };

typedef enum ClauseKind {
  CLAUSE_PRIMITIVE,
  CLAUSE_CAST,
  CLAUSE_OPERAND,
  CLAUSE_CONSTANT
} ClauseKind;

typedef struct Clause {
  ClauseKind kind;
  Dtype dtype; /* of a primitive's or a cast's first operand */
  Primitive primitive;
  int operand; /* its place among the loop's uses */
} Clause;

/* A loop for a short expression. Each clause is followed by those of its operands. */
typedef struct Idiom {
  Loop *loop; /* it takes one result and IDIOM_OPERANDS operands */
  Clause clauses[IDIOM_CLAUSES];
} Idiom;

typedef struct Loops {
  const char *instruction_set;
  int vector_bytes;
  bool converts_halves; /* in hardware */
  bool has_elementary;  /* its loops use elementary.h */
  Loop *primitives[PRIMITIVE_COUNT][DTYPE_COUNT];
  const Idiom *idioms[DTYPE_COUNT];      /* up to one without a loop; or null */
  Loop *casts[DTYPE_COUNT][DTYPE_COUNT]; /* from, to */
  Fold *folds[FOLD_KINDS][DTYPE_COUNT];
  FoldLanes *fold_lanes[FOLD_KINDS][DTYPE_COUNT];
  /* These save a step: they first cast a value, or take its SORT_KEY with k. A sum into an unsigned
   * type is listed under the signed one. */
  Fold *sums[DTYPE_COUNT][DTYPE_COUNT], *folds_of_keys[FOLD_KINDS][DTYPE_COUNT];
  /* By scalar size and lanes; null where that many lanes are not interleaved. */
  Loop *split[sizeof(Scalar) + 1][MAX_LANES + 1], *join[sizeof(Scalar) + 1][MAX_LANES + 1];
  /* By the size of an entry. The operands are the bytes, and the whole table. */
  Loop *look_up[sizeof(Scalar) + 1];
  int look_up_costs[sizeof(Scalar) + 1]; /* as a primitive's cost, times its operands' size */

  /* These move elements of `size` bytes, and take any count. */
  void (*copy)(Plane to, Plane from, int64_t rows, int64_t cols, int64_t size);
  /* Lays the rows end to end, and may write up to a cache line beyond them. */
  void (*pack)(char *to, Plane from, int64_t rows, int64_t cols, int64_t size);
  /* Packs the addresses of a rectangle themselves, as indices. */
  void (*count)(int64_t *to, Plane from, int64_t rows, int64_t cols);
  /* Packs a rectangle into `to`, taking each element `stride` times its index further on. */
  void (*gather)(void *to, Plane from, int64_t stride, const void *indices, int64_t rows,
                 int64_t cols, int64_t size);
  /* Keeps the elements whose mask is 1, and counts them. `to` has room for all. */
  int64_t (*compress)(void *to, const void *from, const uint8_t *mask, int64_t count, int64_t size);
  /* memcpy past the caches; `finish_streaming` must follow before another thread reads. */
  void (*stream)(void *to, const void *from, size_t bytes);
  void (*finish_streaming)(void);
} Loops;

static inline bool lanes_can_interleave(int64_t lanes) {
  return (lanes >= 2 && lanes <= 4) || lanes == MAX_LANES;
}

/* The best that this CPU runs, or no better than the environment variable GRAPHRUN_ISA names. */
const Loops *loops_for_this_cpu(void);
/* The formulas as they stand, on the scalar maths library. */
const Loops *loops_baseline(void);

/* Runs a primitive's loop, or a cast, on one element. */
Scalar loop_evaluate(Loop *loop, const Scalar operands[MAX_OPERANDS], Dtype from, Dtype to);
