#include "formats/raster/sidecars.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/arithmetic.h"
#include "formats/file_error.h"
#include "formats/target.h"

static bool remove_file(const char *path, Error *error) {
  return unlink(path) == 0 || errno == ENOENT || errno == EISDIR || errno == ENAMETOOLONG ||
         errno == EROFS || FAIL_SYSTEM(error, path, "remove this stale sidecar");
}

/* The first `stem` characters of the raster's path, and then the ending in either case. */
static bool remove_sidecar(const char *raster, int stem, const char *ending, Error *error) {
  char path[PATH_MAX + 32];
  snprintf(path, sizeof path, "%.*s%s", stem, raster, ending);
  if (!remove_file(path, error)) return false;
  for (char *letter = path + stem; *letter; letter++)
    if (*letter >= 'a' && *letter <= 'z') *letter += 'A' - 'a';
  return remove_file(path, error);
}

/* A world file has no more than the stem in common, so it is ours only if there was a raster. */
static bool remove_sidecars(const char *raster, bool replaced, Error *error) {
  static const char *const endings[] = {".aux.xml", ".aux",         ".ovr",        ".msk",
                                        ".msk.ovr", ".ovr.aux.xml", ".msk.aux.xml"};
  const int length = (int)strlen(raster);
  for (int i = 0; i < COUNT_OF(endings); i++)
    if (!remove_sidecar(raster, length, endings[i], error)) return false;
  const char *dot = strrchr(raster, '.');
  if (!replaced || !dot || strchr(dot, '/')) return true;
  const bool is_picture = strcasecmp(dot, ".png") == 0;
  return remove_sidecar(raster, (int)(dot - raster), is_picture ? ".pgw" : ".tfw", error) &&
         remove_sidecar(raster, length, "w", error);
}

bool commit_raster(OutputFile *file, Error *error) {
  const char *path = output_file_path(file);
  const bool replaced = output_file_replaces(file);
  Target target;
  if (!output_file_commit(file, error)) return false;
  if (!target_find(path, &target) || target.kind != TARGET_FILE) return true;
  return remove_sidecars(path, replaced, error) &&
         (strcmp(path, target.path) == 0 || remove_sidecars(target.path, replaced, error));
}
