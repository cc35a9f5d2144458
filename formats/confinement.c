#include "formats/confinement.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/file_error.h"
#include "formats/target.h"

/* A folder that does not exist passes, since nothing can be written there. */
static bool check_parent(const char *entry, const char *root, const char *path, Error *error) {
  char copy[PATH_MAX], parent[PATH_MAX];
  snprintf(copy, sizeof copy, "%s", entry);
  if (!realpath(dirname(copy), parent)) return errno == ENOENT || FAIL_SYSTEM(error, path, "write");
  const size_t length = root[1] ? strlen(root) : 0;
  return (strncmp(parent, root, length) == 0 && (!parent[length] || parent[length] == '/')) ||
         FAIL(error, GRAPHRUN_ERROR_GRAPH,
              "%s: a symbolic link leads out of the graph's folder, to %s; use -o to write there",
              path, parent);
}

/* A raster's sidecars lie beside both the link and what it leads to. */
bool check_confined(const char *path, const char *folder, Error *error) {
  char root[PATH_MAX];
  Target target;
  if (!folder) return true;
  if (!realpath(folder, root) || !target_find(path, &target))
    return FAIL_SYSTEM(error, path, "write");
  return check_parent(path, root, path, error) && check_parent(target.path, root, path, error);
}
