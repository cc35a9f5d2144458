#include "core/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void error_vformat(Error *error, Status status, const char *format, va_list arguments) {
  error->status = status;
  vsnprintf(error->message, sizeof error->message, format, arguments);
}

void error_format(Error *error, Status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  error_vformat(error, status, format, arguments);
  va_end(arguments);
}

void error_prefix(Error *error, const char *format, ...) {
  char place[sizeof error->message / 2], cause[sizeof error->message];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(place, sizeof place, format, arguments);
  va_end(arguments);
  memcpy(cause, error->message, strlen(error->message) + 1);
  error_format(error, error->status, "%s: %s", place, cause);
}

void error_prefix_line(Error *error, const char *path, int line) {
  if (path && line)
    error_prefix(error, "%s:%d", path, line);
  else if (path)
    error_prefix(error, "%s", path);
  else if (line)
    error_prefix(error, "line %d", line);
}

void *allocate(size_t size, Error *error) {
  void *memory = calloc(1, size);
  if (!memory) (void)FAIL_NO_MEMORY(error);
  return memory;
}
