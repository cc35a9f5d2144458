#include "formats/file_log.h"

#include "core/table.h"

static _Thread_local const FileListener *current;

void file_log_listen(const FileListener *listener) {
  current = listener;
}

void file_log_note(const char *path, const struct stat *info) {
  if (current) current->hear(current->context, path, info);
}

uint64_t file_stamp(const struct stat *info) {
  const int64_t words[] = {info->st_size, info->st_mtim.tv_sec, info->st_mtim.tv_nsec,
                           (int64_t)info->st_ino};
  return hash_bytes(words, sizeof words, 0);
}
