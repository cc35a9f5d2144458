/* What a command has to say. It is gathered in memory, and shown only if the command succeeds. */
#pragma once

#include <stdio.h>

#include "cli/failure.h"

typedef struct Report {
  FILE *text;        /* commands write here */
  FILE *destination; /* standard output, unless that carries a tensor */
  char *data;
  size_t size;
} Report;

void report_open(Report *report);
/* Shows what has been gathered, and starts afresh. */
bool report_deliver(Report *report, Error *error);
void report_close(Report *report);

/* Writes one line to standard error, at once. */
void report_remark(const char *message);

/* A copy to free, in which control characters and bytes that are not UTF-8 are spelled \xNN. Names
 * come from files, and must neither steer a terminal nor break a parser. */
char *printable_copy(const char *text);

/* As Python prints it: "(3, 4)", "(5,)". */
typedef struct ShapeText {
  char text[GRAPHRUN_MAX_RANK * sizeof "9223372036854775807, "];
} ShapeText;

ShapeText spell_shape(int rank, const int64_t *shape);

/* "1.5 GiB" */
typedef struct SizeText {
  char text[32];
} SizeText;

SizeText spell_size(double bytes);

/* "ndvi: float32 (3, 4), nodata nan", without a newline. */
void print_tensor(FILE *out, const char *name, const graphrun_type *type);

static inline const char *plural(int64_t count) {
  return count == 1 ? "" : "s";
}
