/* An output in brief. */
#pragma once

#include <jansson.h>

#include "include/graphrun.h"

/* "range 0 to 1, mean 0.5, 0 NaN, 0 invalid" */
void print_statistics(FILE *out, const graphrun_summary *summary);
/* Adds those and the corners to an object. */
void add_summary(json_t *output, const graphrun_summary *summary);
