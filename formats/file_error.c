#include "formats/file_error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

void file_error(Error *error, const char *path, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  error_vformat(error, GRAPHRUN_ERROR_FILE, format, arguments);
  va_end(arguments);
  error_prefix(error, "%s", path);
}

void file_system_error(Error *error, const char *path, const char *action) {
  const char *remedy = errno == EMFILE
                           ? "; a run holds all its files open, so raise the limit with `ulimit -n`"
                           : "";
  file_error(error, path, "cannot %s: %s%s", action, strerror(errno), remedy);
}
