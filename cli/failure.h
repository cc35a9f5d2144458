/* Failures travel up to main in an Error, as the library's do. */
#pragma once

#include "include/graphrun.h"

typedef graphrun_error Error;

enum { EXIT_RUN_FAILED = 1, EXIT_BAD_USAGE = 2 };

/* Fills in the error and returns false, so that a failing function can `return fail_with(...)`. */
bool fail_with(Error *error, graphrun_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Returns a small allocation, or ends the process if it failed. */
void *allocated(void *memory) __attribute__((returns_nonnull));
