/* Failures of the system, in words. */
#pragma once

#include "core/error.h"

/* Says "PATH: ..." with the status GRAPHRUN_ERROR_FILE. */
void file_error(Error *error, const char *path, const char *format, ...) PRINTF_LIKE(3, 4);
/* Says "PATH: cannot ACTION: ..." with the cause that errno holds. */
void file_system_error(Error *error, const char *path, const char *action);

#define FAIL_FILE(error, ...) (file_error(error, __VA_ARGS__), false)
#define FAIL_SYSTEM(error, path, action) (file_system_error(error, path, action), false)
