#include "batch/places.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/table.h"

static void add_part(char *path, const char *part) {
  const size_t length = strlen(path);
  char *slash = strrchr(path, '/');
  if (strcmp(part, "..") == 0 && slash)
    slash[slash == path] = '\0';
  else if (*part && strcmp(part, ".") != 0)
    snprintf(path + length, PATH_MAX - length, "%s%s", length > 1 ? "/" : "", part);
}

/* As realpath, but what does not exist is taken as written. Spoils `folder`. */
static void resolve(char *folder, char *resolved) {
  if (realpath(*folder ? folder : ".", resolved)) return;
  char *slash = strrchr(folder, '/');
  if (slash) *slash = '\0';
  if (slash && slash > folder)
    resolve(folder, resolved);
  else if (slash || !realpath(".", resolved))
    strcpy(resolved, "/");
  add_part(resolved, slash ? slash + 1 : folder);
}

uint64_t place_of(PlaceFinder *finder, const Target *target) {
  const uint64_t written = hash_bytes(target->path, (size_t)target->folder_length, 0);
  if (written != finder->written) {
    char folder[PATH_MAX], resolved[PATH_MAX];
    target_sibling(target, "", folder);
    resolve(folder, resolved);
    *finder = (PlaceFinder){written, hash_bytes(resolved, strlen(resolved), 0)};
  }
  const char *name = target->path + target->folder_length;
  return hash_bytes(name, strlen(name), finder->resolved);
}

void folders_add(Folders *folders, const Target *beside) {
  buffer_add(&folders->names, beside->path, (size_t)beside->folder_length);
  buffer_add(&folders->names, "", 1);
  folders->count++;
}

const char *folders_next(const Folders *folders, const char *folder) {
  const size_t start = folder ? (size_t)(folder - folders->names.data) + strlen(folder) + 1 : 0;
  return start < folders->names.size ? folders->names.data + start : nullptr;
}

/* Spoils `path` for the length of the call. */
static void make_parent(char *path) {
  char *slash = strrchr(path, '/');
  if (!slash || slash == path) return;
  *slash = '\0';
  if (mkdir(path, ACCESSPERMS) != 0 && errno == ENOENT) {
    make_parent(path);
    mkdir(path, ACCESSPERMS);
  }
  *slash = '/';
}

void make_folders_for(const char *path) {
  char copy[PATH_MAX];
  snprintf(copy, sizeof copy, "%s", path);
  make_parent(copy);
}
