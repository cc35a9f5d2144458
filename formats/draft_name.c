#include "formats/draft_name.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "core/table.h"

#define PREFIX ".graphrun-"

enum { DIGITS = 16, SECONDS_IN_A_DAY = 24 * 60 * 60 };

uint64_t draft_tag(const Target *target) {
  const char *name = target->path + target->folder_length;
  return hash_bytes(name, strlen(name), 0);
}

bool draft_name(const Target *target, char *path) {
  uint64_t random = 0;
  if (getrandom(&random, sizeof random, 0) < 0) return false;
  char name[64];
  snprintf(name, sizeof name, PREFIX "%016" PRIx64 "-%016" PRIx64, draft_tag(target), random);
  return target_sibling(target, name, path);
}

void draft_hold(int descriptor) {
  flock(descriptor, LOCK_EX | LOCK_NB);
}

void close_unlocked(int descriptor) {
  flock(descriptor, LOCK_UN);
  close(descriptor);
}

static bool is_number_until(const char *text, char end) {
  return strspn(text, "0123456789abcdef") == DIGITS && text[DIGITS] == end;
}

static bool parse_name(const char *name, uint64_t *tag) {
  if (strncmp(name, PREFIX, strlen(PREFIX)) != 0) return false;
  name += strlen(PREFIX);
  *tag = strtoull(name, nullptr, 16);
  return is_number_until(name, '-') && is_number_until(name + DIGITS + 1, '\0');
}

static void clear_draft(int folder, const char *name, bool ours) {
  const int draft = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (draft < 0) return;
  struct stat info;
  const bool old = fstat(draft, &info) == 0 && time(nullptr) - info.st_ctime > SECONDS_IN_A_DAY;
  if ((ours || old) && (flock(draft, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK))
    unlinkat(folder, name, 0);
  close(draft);
}

void drafts_clear(const char *folder, bool (*is_ours)(void *context, uint64_t tag), void *context) {
  DIR *entries = opendir(folder);
  if (!entries) return;
  uint64_t tag;
  for (const struct dirent *entry; (entry = readdir(entries));)
    if (parse_name(entry->d_name, &tag))
      clear_draft(dirfd(entries), entry->d_name, is_ours(context, tag));
  closedir(entries);
}
