/* The pieces that the commands' JSON has in common. Each function returns a new reference. */
#pragma once

#include <jansson.h>

#include "cli/report.h"

/* A string, whatever bytes the text holds; null for null. */
json_t *text_as_json(const char *text);
/* A number if JSON can hold it, else its spelling: "nan", "1+2j", "18446744073709551615". */
json_t *value_as_json(const char *spelling);
json_t *double_as_json(double value);
json_t *shape_as_json(int rank, const int64_t *shape);
json_t *names_as_json(const char *const *names, size_t count);
/* An array of the words in a text. */
json_t *words_as_json(const char *text);
/* {name, dtype, shape, nodata} */
json_t *tensor_as_json(const char *name, const graphrun_type *type);

/* Writes the document, and releases it. */
void report_json(Report *report, json_t *document);
