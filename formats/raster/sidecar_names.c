#include "formats/raster/sidecar_names.h"

#include <stdio.h>
#include <string.h>

enum { CASE_BIT = 'a' - 'A' };

static SidecarNames names_of(const char *raster, size_t kept, const char *ending) {
  SidecarNames names;
  snprintf(names.paths[0], sizeof names.paths[0], "%.*s%s", (int)kept, raster, ending);
  char *upper = memcpy(names.paths[1], names.paths[0], strlen(names.paths[0]) + 1);
  for (char *letter = upper + strnlen(upper, kept); *letter; letter++)
    if (*letter >= 'a' && *letter <= 'z') *letter -= CASE_BIT;
  return names;
}

/* With its dot; empty if there is none. */
static const char *extension_of(const char *path) {
  const char *dot = strrchr(basename(path), '.');
  return dot ? dot : path + strlen(path);
}

SidecarNames sidecar_after_name(const char *raster, const char *ending) {
  return names_of(raster, strlen(raster), ending);
}

SidecarNames sidecar_after_stem(const char *raster, const char *ending) {
  return names_of(raster, (size_t)(extension_of(raster) - raster), ending);
}

SidecarNames sidecar_world_file(const char *raster) {
  const char *extension = extension_of(raster);
  const size_t length = strlen(extension);
  if (length <= 2) return sidecar_after_stem(raster, ".wld");
  const char ending[] = {'.', extension[1] | CASE_BIT, extension[length - 1] | CASE_BIT, 'w', '\0'};
  return sidecar_after_stem(raster, ending);
}
