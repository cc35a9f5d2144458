#include "formats/file_log.h"

#include <errno.h>

#include "core/table.h"

static thread_local const FileListener *current;

void file_log_listen(const FileListener *listener) {
  current = listener;
}

void file_log_note(const char *path, const struct stat *info) {
  if (current) current->hear(current->context, path, info);
}

void file_log_note_if_absent(const char *path) {
  struct stat info;
  if (current && current->miss && stat(path, &info) != 0 && errno == ENOENT)
    current->miss(current->context, path);
}

uint64_t file_stamp(const struct stat *info) {
  const int64_t words[] = {info->st_size, info->st_mtim.tv_sec, info->st_mtim.tv_nsec,
                           (int64_t)info->st_ino};
  return hash_bytes(words, sizeof words, 0);
}
