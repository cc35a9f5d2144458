#include "formats/raster/files.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/file_error.h"
#include "formats/file_log.h"
#include "formats/input_file.h"

static int compare_paths(const void *a, const void *b) {
  return strcmp(((const Watched *)a)->path, ((const Watched *)b)->path);
}

static bool find_local(const char *path, struct stat *info, Error *error) {
  const bool found = stat(path, info) == 0;
  if (strncmp(path, "/vsi", 4) == 0 || (!found && strstr(path, "://")))
    return FAIL_FILE(error, path, "is not a local file, and only those are read");
  if (!found || access(path, R_OK) != 0) return FAIL_SYSTEM(error, path, "open");
  return S_ISREG(info->st_mode) || S_ISDIR(info->st_mode) ||
         FAIL_FILE(error, path, "is a pipe or a device, but an input must be a regular file");
}

Watched *raster_files_watch(RasterFiles *files, const char *path, Error *error) {
  const size_t size = strlen(path) + 1;
  Watched *file = allocate(sizeof *file + size, error), **known = nullptr;
  if (file && find_local(memcpy(file->path, path, size), &file->info, error) &&
      !(known = tsearch(file, &files->tree, compare_paths)))
    (void)FAIL_NO_MEMORY(error);
  if (known) file_log_note(path, &file->info);
  if (!known || *known != file) free(file);
  return known ? *known : nullptr;
}

typedef struct Check {
  bool passed;
  Error *error;
} Check;

static void check_file(const void *node, VISIT visit, void *context) {
  const Watched *file = *(Watched *const *)node;
  Check *check = context;
  if (check->passed && (visit == postorder || visit == leaf) && !S_ISDIR(file->info.st_mode))
    check->passed = path_check_unchanged(file->path, &file->info, check->error);
}

bool raster_files_check_unchanged(const RasterFiles *files, Error *error) {
  Check check = {true, error};
  twalk_r(files->tree, check_file, &check);
  return check.passed;
}

void raster_files_free(RasterFiles *files) {
  tdestroy(files->tree, free);
}
