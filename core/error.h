/* Errors: a status and a message, filled in once by the code that knows the cause. */
#pragma once

#include <stdarg.h>

#include "include/graphrun.h"

#define PRINTF_LIKE(format_at, arguments_at)                                                       \
  __attribute__((format(printf, format_at, arguments_at)))

typedef graphrun_error Error;
typedef graphrun_status Status;

void error_format(Error *error, Status status, const char *format, ...) PRINTF_LIKE(3, 4);
void error_vformat(Error *error, Status status, const char *format, va_list arguments)
    PRINTF_LIKE(3, 0);

/* Fills in an error and yields false, so that a failing function can `return FAIL(...)`. */
#define FAIL(error, ...) (error_format(error, __VA_ARGS__), false)
#define FAIL_NO_MEMORY(error) FAIL(error, GRAPHRUN_ERROR_MEMORY, "out of memory")

/* Puts the place where it happened, and a colon, before the message. */
void error_prefix(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* The same for a place in a file; `path` may be null, and `line` 0. */
void error_prefix_line(Error *error, const char *path, int line);

/* Zeroed memory to free, or null with `error` filled in. */
void *allocate(size_t size, Error *error) __attribute__((malloc));
