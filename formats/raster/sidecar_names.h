/* The names under which GDAL looks for a raster's sidecars. */
#pragma once

#include <limits.h>

/* In lower case, and in upper. */
typedef struct SidecarNames {
  char paths[2][PATH_MAX + 32];
} SidecarNames;

SidecarNames sidecar_after_name(const char *raster, const char *ending);
/* The ending takes the place of the raster's extension. */
SidecarNames sidecar_after_stem(const char *raster, const char *ending);
/* The usual one takes the ends of the extension: .tfw for .tif, and .pgw for .png. */
SidecarNames sidecar_world_file(const char *raster);
