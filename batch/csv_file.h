/* Reads a table of text as spreadsheets save it, through libcsv: UTF-8, or UTF-16 with its mark. */
#pragma once

#include "batch/pattern.h"

typedef struct CsvRow {
  const Word *cells; /* each ends in a NUL; empty ones at the end of the row are left out */
  int count;         /* at least 1, since empty rows are skipped */
  int line;          /* on which it ends */
} CsvRow;

/* Returning false ends the reading. The row lasts only for the call. */
typedef bool CsvVisitor(void *context, const CsvRow *row, Error *error);

typedef struct CsvFile CsvFile;

/* Null on failure. It may be a pipe. */
CsvFile *csv_file_open(const char *path, Error *error);
void csv_file_close(CsvFile *file);

/* Visits the rows at the start of the file, as they would be with that separator, until one does
 * not parse. It leaves them to be read, and fails only for lack of memory. */
bool csv_file_peek(CsvFile *file, char separator, CsvVisitor *visit, void *context, Error *error);
/* Visits every row, once. Messages start with the file and the line. */
bool csv_file_read(CsvFile *file, char separator, CsvVisitor *visit, void *context, Error *error);
