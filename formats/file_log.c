#include "formats/file_log.h"

static _Thread_local const FileListener *current;

void file_log_listen(const FileListener *listener) {
  current = listener;
}

void file_log_note(const char *path, const struct stat *info) {
  if (current) current->hear(current->context, path, info);
}
