#include "backends/kernel_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "core/table.h"

enum { MOST_BYTES = 256 << 20, MOST_FILES = 4096 };

static const char extension[] = ".kernel";

typedef struct Name {
  char text[64];
} Name;

void cache_key_add(CacheKey *key, const void *data, size_t size) {
  key->words[0] = hash_bytes(data, size, key->words[0]);
  key->words[1] = hash_bytes(data, size, ~key->words[1]);
}

static Name name_of(CacheKey key) {
  Name name;
  snprintf(name.text, sizeof name.text, "%016" PRIx64 "%016" PRIx64 "%s", key.words[0],
           key.words[1], extension);
  return name;
}

static bool find_folder(char path[PATH_MAX]) {
  static const char *const places[][2] = {
      {"GRAPHRUN_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/graphrun"}, {"HOME", "/.cache/graphrun"}};
  for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
    const char *start = secure_getenv(places[i][0]);
    if (start && *start) return snprintf(path, PATH_MAX, "%s%s", start, places[i][1]) < PATH_MAX;
  }
  return false;
}

static void make_folders(char *path) {
  for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
    *slash = '\0';
    mkdir(path, S_IRWXU);
  }
  mkdir(path, S_IRWXU);
}

/* What another user could have written is never run. */
static int open_private(int folder, const char *name, int flags, struct stat *status) {
  const int file = openat(folder, name, flags | O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return -1;
  if (fstat(file, status) == 0 && status->st_uid == geteuid() &&
      !(status->st_mode & (S_IWGRP | S_IWOTH)))
    return file;
  close(file);
  return -1;
}

static int open_folder(bool create) {
  char path[PATH_MAX];
  struct stat status;
  if (!find_folder(path)) return -1;
  if (create) make_folders(path);
  return open_private(AT_FDCWD, path, O_DIRECTORY, &status);
}

/* A file is the binary and then its checksum. */
static void *read_entry(int file, size_t total, CacheKey key, size_t *size) {
  uint64_t checksum;
  if (total <= sizeof checksum || total > MOST_BYTES) return nullptr;
  *size = total - sizeof checksum;
  void *data = malloc(*size);
  const struct iovec parts[] = {{data, *size}, {&checksum, sizeof checksum}};
  if (data && readv(file, parts, 2) == (ssize_t)total &&
      checksum == hash_bytes(data, *size, key.words[0]))
    return data;
  free(data);
  return nullptr;
}

void *kernel_cache_read(CacheKey key, size_t *size) {
  const int folder = open_folder(false);
  if (folder < 0) return nullptr;
  struct stat status;
  const int file = open_private(folder, name_of(key).text, O_NOFOLLOW, &status);
  close(folder);
  if (file < 0) return nullptr;
  void *data = read_entry(file, (size_t)status.st_size, key, size);
  if (data) futimens(file, nullptr); /* the least recently used go first */
  close(file);
  return data;
}

/* Removes the oldest file if the cache is too large, and says whether it did. */
static bool evict_one(DIR *listing) {
  char oldest[NAME_MAX + 1] = "";
  time_t oldest_time = 0;
  int64_t bytes = 0, files = 0;
  rewinddir(listing);
  for (const struct dirent *entry; (entry = readdir(listing));) {
    struct stat status;
    const size_t key_length = 2 * sizeof(CacheKey);
    if (strspn(entry->d_name, "0123456789abcdef") != key_length ||
        strncmp(entry->d_name + key_length, extension, strlen(extension)) != 0 ||
        fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
      continue;
    bytes += status.st_size;
    if (files++ && status.st_mtime >= oldest_time) continue;
    oldest_time = status.st_mtime;
    snprintf(oldest, sizeof oldest, "%s", entry->d_name);
  }
  return (bytes > MOST_BYTES || files > MOST_FILES) && unlinkat(dirfd(listing), oldest, 0) == 0;
}

static void write_entry(int folder, CacheKey key, const void *data, size_t size) {
  const Name name = name_of(key);
  char draft[2 * sizeof name];
  snprintf(draft, sizeof draft, "%s.%d", name.text, (int)gettid());
  const int file =
      openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) return;
  uint64_t checksum = hash_bytes(data, size, key.words[0]);
  const struct iovec parts[] = {{(void *)data, size}, {&checksum, sizeof checksum}};
  const bool written = writev(file, parts, 2) == (ssize_t)(size + sizeof checksum);
  if (close(file) != 0 || !written || renameat(folder, draft, folder, name.text) != 0)
    unlinkat(folder, draft, 0);
}

void kernel_cache_write(CacheKey key, const void *data, size_t size) {
  const int folder = open_folder(true);
  if (folder < 0) return;
  write_entry(folder, key, data, size);
  DIR *listing = fdopendir(folder);
  while (listing && evict_one(listing)) continue;
  if (listing)
    closedir(listing);
  else
    close(folder);
}
