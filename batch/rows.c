#include "batch/rows.h"

#include <stdlib.h>
#include <string.h>

static uint32_t *starts_of(const Rows *rows) {
  return (uint32_t *)rows->starts.data;
}

static const char *row_at(const Rows *rows, int number) {
  return rows->cells.data + starts_of(rows)[number];
}

static bool check_count(int64_t count, Error *error) {
  return count <= MOST_ROWS || FAIL(error, GRAPHRUN_ERROR_USAGE, "the limit is 10,000,000 jobs");
}

bool rows_add(Rows *rows, const Word *cells, Error *error) {
  const size_t start = rows->cells.size;
  if (start > UINT32_MAX) return FAIL(error, GRAPHRUN_ERROR_USAGE, "the limit is 4 GiB of jobs");
  buffer_add(&rows->starts, &(uint32_t){(uint32_t)start}, sizeof(uint32_t));
  for (int i = 0; i < rows->width; i++) {
    buffer_add(&rows->cells, cells[i].text, cells[i].length);
    buffer_add(&rows->cells, "", 1);
  }
  if (rows->cells.size - start > rows->longest) rows->longest = rows->cells.size - start;
  return check_count(++rows->count, error) && buffer_check(&rows->cells, error) &&
         buffer_check(&rows->starts, error);
}

void rows_get(const Rows *rows, int number, Word *cells) {
  const char *cell = row_at(rows, number);
  for (int i = 0; i < rows->width; cell += cells[i++].length + 1)
    cells[i] = (Word){cell, strlen(cell)};
}

void rows_free(Rows *rows) {
  buffer_free(&rows->cells);
  buffer_free(&rows->starts);
  *rows = (Rows){};
}

/* ---- Order ----------------------------------------------------------------------------------- */

static int compare_rows(const char *a, const char *b, WildcardSet keys) {
  for (; keys; keys >>= 1, a += strlen(a) + 1, b += strlen(b) + 1) {
    const int order = keys & 1 ? strverscmp(a, b) : 0;
    if (order) return order;
  }
  return 0;
}

typedef struct Sorting {
  const char *cells;
  WildcardSet keys;
} Sorting;

static int compare_starts(const void *a, const void *b, void *context) {
  const Sorting *sorting = context;
  return compare_rows(sorting->cells + *(const uint32_t *)a, sorting->cells + *(const uint32_t *)b,
                      sorting->keys);
}

void rows_sort(Rows *rows, WildcardSet keys) {
  if (rows->count > 1)
    qsort_r(starts_of(rows), (size_t)rows->count, sizeof(uint32_t), compare_starts,
            &(Sorting){rows->cells.data, keys});
}

void rows_select(Rows *rows, uint32_t *numbers, int count) {
  for (int i = 0; i < count; i++) numbers[i] = starts_of(rows)[numbers[i]];
  rows->count = count;
  rows->starts.size = (size_t)count * sizeof *numbers;
  memcpy(starts_of(rows), numbers, rows->starts.size);
}

/* ---- Joining --------------------------------------------------------------------------------- */

typedef struct Join {
  const Rows *rows, *matches; /* the matches are sorted by `shared` */
  WildcardSet shared;
  Rows joined;
  Word *cells;
  bool *paired; /* by match */
} Join;

/* The first match that follows the row, or with `or_equal` does not precede it. */
static int bisect(const Join *join, int row, bool or_equal) {
  int low = 0;
  for (int high = join->matches->count; low < high;) {
    const int middle = low + (high - low) / 2;
    if (compare_rows(row_at(join->matches, middle), row_at(join->rows, row), join->shared) <
        !or_equal)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

/* Patterns that share no wildcard multiply, so the result is counted before it is made. */
static bool check_size(const Join *join, Error *error) {
  int64_t count = 0;
  for (int row = 0; row < join->rows->count; row++)
    count += bisect(join, row, false) - bisect(join, row, true);
  return check_count(count, error);
}

static bool add_pair(Join *join, int row, int match, Error *error) {
  Word values[MOST_WILDCARDS];
  rows_get(join->rows, row, join->cells);
  rows_get(join->matches, match, values);
  for (int i = 0; i < join->matches->width; i++)
    if (values[i].length) join->cells[i] = values[i];
  join->paired[match] = true;
  return rows_add(&join->joined, join->cells, error);
}

static bool add_alone(Join *join, const Rows *from, int number, Error *error) {
  rows_get(from, number, join->cells);
  return rows_add(&join->joined, join->cells, error);
}

static bool pair_rows(Join *join, bool keep_unpaired, Error *error) {
  for (int row = 0; row < join->rows->count; row++) {
    const int first = bisect(join, row, true), end = bisect(join, row, false);
    if (first == end && !add_alone(join, join->rows, row, error)) return false;
    for (int match = first; match < end; match++)
      if (!add_pair(join, row, match, error)) return false;
  }
  for (int match = 0; keep_unpaired && match < join->matches->count; match++)
    if (!join->paired[match] && !add_alone(join, join->matches, match, error)) return false;
  return true;
}

bool rows_join(Rows *rows, Rows *matches, WildcardSet shared, bool keep_unpaired, Error *error) {
  rows_sort(matches, shared);
  Join join = {rows, matches, shared, {rows->width}};
  const bool joined = check_size(&join, error) &&
                      (join.cells = allocate((size_t)rows->width * sizeof(Word), error)) &&
                      (join.paired = allocate((size_t)matches->count + 1, error)) &&
                      pair_rows(&join, keep_unpaired, error);
  free(join.cells);
  free(join.paired);
  rows_free(rows);
  *rows = join.joined;
  return joined;
}
