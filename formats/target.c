#include "formats/target.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "core/arithmetic.h"

enum { MOST_LINKS = 40 }; /* as in Linux */

static bool fail_with(int cause) {
  errno = cause;
  return false;
}

/* Puts `tail` after the first `keep` characters of a path. */
static bool replace_tail(char *path, int keep, const char *tail) {
  return snprintf(path + keep, (size_t)(PATH_MAX - keep), "%s", tail) < PATH_MAX - keep ||
         fail_with(ENAMETOOLONG);
}

static bool move_to(Target *target, const char *path) {
  if (!replace_tail(target->path, path[0] == '/' ? 0 : target->folder_length, path)) return false;
  const char *slash = strrchr(target->path, '/');
  target->folder_length = slash ? (int)(slash + 1 - target->path) : 0;
  return true;
}

static bool follow_link(Target *target) {
  /* The kernel refuses to follow a stranger's link in a shared folder, and so must we. */
  if (access(target->path, F_OK) != 0 && errno == EACCES) return false;
  char link[PATH_MAX];
  const ssize_t length = readlink(target->path, link, sizeof link - 1);
  if (length < 0) return false;
  link[length] = '\0';
  return move_to(target, link);
}

/* These links name an open descriptor. Even a regular file behind one must not be replaced, since
 * whoever opened it would be left with the old one. */
static int descriptor_named(const char *path) {
  static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
  for (int i = 0; i < COUNT_OF(folders); i++) {
    const size_t length = strlen(folders[i]);
    if (strncmp(path, folders[i], length) != 0) continue;
    char *end = nullptr;
    const long number = strtol(path + length, &end, 10);
    if (end > path + length && *end == '\0' && number >= 0 && number <= INT_MAX) return (int)number;
  }
  return -1;
}

static TargetKind kind_of(const Target *target) {
  const mode_t mode = target->info.st_mode;
  if (S_ISDIR(mode)) return TARGET_FOLDER;
  if (S_ISCHR(mode) && target->info.st_rdev == makedev(1, 3)) return TARGET_NULL;
  return S_ISREG(mode) && target->descriptor < 0 ? TARGET_FILE : TARGET_STREAM;
}

bool target_find(const char *path, Target *target) {
  target->kind = TARGET_NEW;
  target->folder_length = 0;
  if (!move_to(target, path)) return false;
  for (int links = 0; links <= MOST_LINKS; links++) {
    target->descriptor = descriptor_named(target->path);
    if (target->descriptor >= 0 && fstat(target->descriptor, &target->info) != 0) return false;
    if (target->descriptor < 0 && lstat(target->path, &target->info) != 0) return errno == ENOENT;
    if (!S_ISLNK(target->info.st_mode)) {
      target->kind = kind_of(target);
      return true;
    }
    if (!follow_link(target)) return false;
  }
  return fail_with(ELOOP);
}

bool target_sibling(const Target *target, const char *name, char *path) {
  memcpy(path, target->path, (size_t)target->folder_length);
  return replace_tail(path, target->folder_length, name);
}

bool target_is_unchanged(const Target *target) {
  const struct stat *then = &target->info;
  struct stat now;
  if (lstat(target->path, &now) != 0) return target->kind == TARGET_NEW;
  return target->kind != TARGET_NEW && now.st_ino == then->st_ino && now.st_size == then->st_size &&
         now.st_mtim.tv_sec == then->st_mtim.tv_sec && now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

bool target_key(const Target *target, TargetKey *key) {
  *key = (TargetKey){};
  struct stat info = target->info;
  if (target->kind == TARGET_NEW) {
    char folder[PATH_MAX];
    if (!target_sibling(target, ".", folder) || stat(folder, &info) != 0) return false;
    strncpy(key->name, target->path + target->folder_length, NAME_MAX);
  }
  key->device = info.st_dev;
  key->inode = info.st_ino;
  return target->kind != TARGET_NULL;
}
