/* A table of texts, packed so that a long list of jobs takes little more than its own words. */
#pragma once

#include "batch/buffer.h"
#include "batch/pattern.h"

enum { MOST_ROWS = 10000000 };

/* All zeros has no rows. The first cells of a row are the values of the wildcards. */
typedef struct Rows {
  int width, count;
  Buffer cells;  /* each ends in a NUL */
  Buffer starts; /* a uint32_t for each row */
  size_t longest;
} Rows;

bool rows_add(Rows *rows, const Word *cells, Error *error);
/* The words end in NULs, and last until a row is added. */
void rows_get(const Rows *rows, int number, Word *cells);
void rows_free(Rows *rows);

/* By these wildcards, as people count: 9 before 10. */
void rows_sort(Rows *rows, WildcardSet keys);
/* Keeps only the rows with these numbers, in this order. Spoils the numbers. */
void rows_select(Rows *rows, uint32_t *numbers, int count);

/* Pairs each row with every match that agrees with it on the `shared` wildcards, and takes the
 * others from that. A row without a match stays as it is; with `keep_unpaired`, a match without a
 * row becomes one. */
bool rows_join(Rows *rows, Rows *matches, WildcardSet shared, bool keep_unpaired, Error *error);
