#include "formats/hdf5/paths.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *joined(const char *folder, size_t length, const char *name) {
  return arena_printf(session_arena(), "%.*s%s%s", (int)length, folder, length ? "/" : "", name);
}

static const char *existing(const char *path) {
  return access(path, F_OK) == 0 ? path : nullptr;
}

static const char *existing_beside(const char *file, const char *name) {
  const char *slash = strrchr(file, '/');
  return existing(slash ? joined(file, (size_t)max64(slash - file, 1), name) : name);
}

static const char *existing_in_any(const char *folders, const char *name) {
  const char *path = nullptr;
  for (size_t length; !path && folders && *folders; folders += length + (folders[length] == ':'))
    if ((length = strcspn(folders, ":"))) path = existing(joined(folders, length, name));
  return path;
}

const char *find_source_file(const Dataset *dataset, const char *name) {
  if (strcmp(name, ".") == 0) return dataset->file->path;
  if (*name == '/' && existing(name)) return name;
  const char *relative = *name == '/' ? strrchr(name, '/') + 1 : name;
  char prefix[PATH_MAX] = "", real[PATH_MAX];
  checked(h5.H5Pget_virtual_prefix(held(h5.H5Dget_access_plist(dataset->id)), prefix, PATH_MAX));
  const char *path = existing_in_any(getenv("HDF5_VDS_PREFIX"), relative);
  if (!path && *prefix) path = existing(joined(prefix, strlen(prefix), relative));
  if (!path) path = existing_beside(dataset->file->path, relative);
  if (!path) path = existing(relative);
  if (!path && realpath(dataset->file->path, real)) path = existing_beside(real, relative);
  if (!path) give_up("its source file %s is missing", name);
  return path;
}

const char *find_external_file(const Dataset *dataset, const char *name) {
  char prefix[PATH_MAX] = "";
  checked(h5.H5Pget_efile_prefix(held(h5.H5Dget_access_plist(dataset->id)), prefix, PATH_MAX));
  return joined(prefix, *name == '/' ? 0 : strlen(prefix), name);
}
