/* The interpreter's folds of a block. */
#include "backends/cpu/driver.h"

/* A part of a block, on its way into one fold's totals. */
typedef struct Terms {
  FoldStep fold;
  Plane values, totals;
  int64_t rows, cols;
} Terms;

static void fold(const Terms *terms, char *totals, int64_t period, int64_t phase, int64_t count) {
  terms->fold.loop(totals, (size_t)period, (size_t)phase, terms->values.at, (size_t)count,
                   &(FoldExtras){terms->fold.k});
}

static void pass_rows(Terms *terms, int64_t rows) {
  terms->values = plane_at(terms->values, rows, 0);
  terms->totals = plane_at(terms->totals, rows, 0);
  terms->rows -= rows;
}

/* Short rows are turned into columns, which fill vectors and keep the order. Rows of less than a
 * part of a vector are taken with the start of the next, so the last few are left. */
static void fold_as_columns(const Driver *driver, Terms *terms) {
  const int64_t size = terms->values.col_stride;
  const int64_t taken = max64(terms->cols, BASELINE_BYTES / size);
  const int64_t left = divide_up(taken, terms->cols) - 1;
  char *turned = (char *)driver->scratch + driver->kernel->turned;
  while (terms->rows - left >= FEWEST_TURNED_ROWS) {
    const int64_t rows = min64(terms->rows - left, TURNED_BYTES / (taken * size) & -GROUP);
    driver->kernel->loops->copy((Plane){turned, rows * size, size},
                                (Plane){terms->values.at, size, terms->values.row_stride}, taken,
                                rows, size);
    terms->fold.loop(terms->totals.at, (size_t)rows, 0, turned, (size_t)(rows * terms->cols),
                     &(FoldExtras){terms->fold.k});
    pass_rows(terms, rows);
  }
}

void fold_part(const Driver *driver, int store, char *values, Part part) {
  const CpuKernel *kernel = driver->kernel;
  const int access = kernel->stage->stores[store].access;
  const int64_t size = kernel->ports[access].size, lanes = driver->work->fold_lanes;
  const int64_t lane_stride = driver->work->lane_stride, cols = part.cols;
  const Plane position = plane_of(driver, kernel->stage->access_count, part);
  Terms terms = {kernel->steps.folds[store],
                 packed(values, part, kernel->steps.places[kernel->steps.sources[store]].size),
                 plane_of(driver, access, part), part.rows, cols};
  int64_t lane = (intptr_t)position.at & (lanes - 1);
  if (position.row_stride && cols == lane_stride) { /* the lanes lie end to end, as the rows do */
    fold(&terms, terms.totals.at, lanes * cols, lane * cols, part.rows * cols);
    return;
  }
  if (kernel->turned && position.col_stride && lanes == 1 && terms.totals.row_stride == size &&
      cols < GROUP)
    fold_as_columns(driver, &terms);
  for (; terms.rows; pass_rows(&terms, 1), lane = (lane + position.row_stride) & (lanes - 1))
    if (position.col_stride)
      fold(&terms, terms.totals.at, lanes, lane, cols);
    else
      fold(&terms, terms.totals.at + lane * lane_stride * size, cols, 0, cols);
}
