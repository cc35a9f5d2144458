#include "formats/raster/sidecars.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/arithmetic.h"
#include "formats/draft_name.h"
#include "formats/file_error.h"
#include "formats/raster/sidecar_names.h"

struct Sidecars {
  Sidecars *next;
  char path[PATH_MAX + 32], hidden[PATH_MAX + 32];
};

/* As one of the raster's drafts, which the next batch clears if this process is killed. */
static bool hide(Sidecars *sidecar, const char *raster) {
  Target beside = {.folder_length = (int)(basename(raster) - raster)};
  snprintf(beside.path, sizeof beside.path, "%s", raster);
  return draft_name(&beside, sidecar->hidden) && rename(sidecar->path, sidecar->hidden) == 0;
}

static bool set_aside(const char *raster, const char *path, Sidecars **stale, Error *error) {
  struct stat info;
  if (lstat(path, &info) != 0)
    return errno == ENOENT || errno == ENAMETOOLONG || FAIL_SYSTEM(error, path, "look for it");
  if (S_ISDIR(info.st_mode)) return true;
  Sidecars *sidecar = allocate(sizeof *sidecar, error);
  if (!sidecar) return false;
  snprintf(sidecar->path, sizeof sidecar->path, "%s", path);
  if (!hide(sidecar, raster)) {
    file_system_error(error, path, "remove this stale sidecar");
    free(sidecar);
    return false;
  }
  sidecar->next = *stale;
  *stale = sidecar;
  return true;
}

static bool set_both_aside(const char *raster, SidecarNames names, Sidecars **stale, Error *error) {
  return set_aside(raster, names.paths[0], stale, error) &&
         set_aside(raster, names.paths[1], stale, error);
}

/* A world file has no more than the stem in common, so it is ours only if there was a raster. */
static bool set_all_aside(const char *raster, bool replaced, Sidecars **stale, Error *error) {
  static const char *const endings[] = {".aux.xml", ".aux",         ".ovr",        ".msk",
                                        ".msk.ovr", ".ovr.aux.xml", ".msk.aux.xml"};
  for (int i = 0; i < COUNT_OF(endings); i++)
    if (!set_both_aside(raster, sidecar_after_name(raster, endings[i]), stale, error)) return false;
  const char *dot = strrchr(basename(raster), '.');
  if (!replaced || !dot) return true;
  const char *world = strcasecmp(dot, ".png") == 0 ? ".pgw" : ".tfw";
  return set_both_aside(raster, sidecar_after_stem(raster, world), stale, error) &&
         set_both_aside(raster, sidecar_after_name(raster, "w"), stale, error);
}

bool commit_raster(OutputFile *file, Sidecars **stale, Error *error) {
  const char *path = output_file_path(file);
  const bool replaced = output_file_replaces(file);
  Target target;
  if (!output_file_commit(file, error)) return false;
  if (!target_find(path, &target)) return FAIL_SYSTEM(error, path, "write");
  if (target.kind != TARGET_FILE) return true;
  return set_all_aside(path, replaced, stale, error) &&
         (strcmp(path, target.path) == 0 || set_all_aside(target.path, replaced, stale, error));
}

void revert_raster(OutputFile *file, Sidecars **stale) {
  for (Sidecars *sidecar; (sidecar = *stale); free(sidecar)) {
    rename(sidecar->hidden, sidecar->path);
    *stale = sidecar->next;
  }
  output_file_revert(file);
}

void sidecars_discard(Sidecars *stale) {
  for (Sidecars *next; stale; stale = next) {
    next = stale->next;
    unlink(stale->hidden);
    free(stale);
  }
}
