/* Where a path leads: what writing to it would write. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "core/error.h"

typedef enum TargetKind {
  TARGET_NEW,    /* nothing is there yet */
  TARGET_FILE,   /* a regular file */
  TARGET_FOLDER, /* a directory */
  TARGET_STREAM, /* a device, a pipe, or one of this process's descriptors */
  TARGET_NULL    /* /dev/null */
} TargetKind;

typedef struct Target {
  TargetKind kind;
  char path[PATH_MAX]; /* its last part is no symbolic link, unless this is a stream */
  int folder_length;   /* of `path` up to and with its last slash */
  int descriptor;      /* 1 for /dev/stdout and so on, or -1 */
  struct stat info;    /* unless it is new */
} Target;

/* Follows symbolic links, dangling ones too. False, with errno set, if the path leads nowhere. */
bool target_find(const char *path, Target *target);
/* Writes, in PATH_MAX bytes at most, the path of `name` in the target's folder. */
bool target_sibling(const Target *target, const char *name, char *path);
/* Whether a new one is still absent, or a file is the same and as it was. */
bool target_is_unchanged(const Target *target);

/* Two targets have the same bytes here if writing to one would spoil the other. */
typedef struct TargetKey {
  uint64_t device, inode;  /* of the file, or of a new one's folder */
  char name[NAME_MAX + 1]; /* of a new one */
} TargetKey;

/* False for what any number of outputs may write, and for what none can. */
bool target_key(const Target *target, TargetKey *key);
