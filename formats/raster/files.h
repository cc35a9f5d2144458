/* The files behind a raster: its own, its sidecars, and the sources of a VRT. GDAL opens files by
 * name whenever it likes, so it is names that are watched for changes, not descriptors. */
#pragma once

#include <sys/stat.h>

#include "core/error.h"

/* All zeros is none. */
typedef struct RasterFiles {
  void *tree;
  bool has_inner_vrt, has_unshared_source;
} RasterFiles;

typedef struct Watched {
  struct stat info;
  bool surveyed;
  char path[];
} Watched;

/* The file's entry, which is made on first use. Null unless it is local and can be read. */
Watched *raster_files_watch(RasterFiles *files, const char *path, Error *error);
bool raster_files_check_unchanged(const RasterFiles *files, Error *error);
void raster_files_free(RasterFiles *files);
