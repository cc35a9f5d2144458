#include "cli/failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool fail_with(Error *error, graphrun_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
  error->status = status;
  return false;
}

void *allocated(void *memory) {
  if (memory) return memory;
  fputs("graphrun: out of memory\n", stderr);
  exit(EXIT_RUN_FAILED);
}
