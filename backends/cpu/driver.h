/* The block driver. cutting.c cuts a rectangle into blocks, feeds.c shows each operand of a block
 * to the steps as dense groups, blocks.c runs the steps and sends their results on, and folding.c
 * folds them. */
#pragma once

#include "backends/cpu/kernel.h"

/* A run of elements in the order of the rectangle's rows. It may wrap into the rows below. */
typedef struct Block {
  int64_t row, col, count;
} Block;

typedef struct Driver {
  const CpuKernel *kernel;
  const Tier *tier;
  Scratch *scratch;
  Work *work;
  int64_t width;    /* of the rectangle */
  int64_t wrapping; /* the most elements in a block, if blocks may wrap; otherwise 0 */

  Block block;                    /* in hand */
  int direct_count, moving_count; /* in the scratch's lists */
  int signals[SIGNAL_COUNT];
  bool can_move;   /* the lists hold for any other block of whole groups */
  bool all_stored; /* the steps leave every result in its place */
} Driver;

/* A rectangle within a block, which starts so many elements into it. */
typedef struct Part {
  int64_t first, row, col, rows, cols;
} Part;

/* The end of a row, some whole ones, or the start of one. Past the last part, `rows` is 0. */
static inline Part part_at(const Driver *driver, int64_t first, int64_t row, int64_t col) {
  const int64_t left = driver->block.count - first, width = driver->width;
  if (col || left <= width) return (Part){first, row, col, left > 0, min64(left, width - col)};
  return (Part){first, row, 0, left / width, width};
}

static inline Part first_part(const Driver *driver) {
  return part_at(driver, 0, driver->block.row, driver->block.col);
}

static inline Part next_part(const Driver *driver, Part part) {
  return part_at(driver, part.first + part.rows * part.cols, part.row + part.rows, 0);
}

static inline Plane plane_of(const Driver *driver, int operand, Part part) {
  return plane_at(driver->scratch->feeds[operand].plane, part.row, part.col);
}

static inline Plane packed(char *block, Part part, int64_t size) {
  return (Plane){block + part.first * size, part.cols * size, size};
}

static inline bool has_no_gaps(Plane plane, int64_t width) {
  return plane.row_stride == width * plane.col_stride;
}

static inline void prefetch_line(const char *at) {
  __builtin_prefetch(at);
  __asm__ volatile(""); /* or GCC finds that a loop of these does nothing, and removes it */
}

/* feeds.c: makes this the block in hand. */
void point_cursors(Driver *driver, Block block);

/* folding.c: `values` are those of the whole block. */
void fold_part(const Driver *driver, int store, char *values, Part part);

/* blocks.c: false at a fault. */
bool run_block(Driver *driver, Block block);
/* These two do the work of many blocks in one call; if they return false, it is all still to do.
 * Whole groups of one row, however many. */
bool run_at_one_go(Driver *driver, Block block);
/* A block of whole groups so many times, each `step` rows further down. */
bool run_downwards(Driver *driver, Block block, int64_t step, int64_t times);
