/* The files behind a raster: its own, its sidecars, and the sources of a VRT. GDAL would fetch one
 * that is remote, and read zeros for what some others lack, so they are looked at first. */
#pragma once

#include "formats/raster/mosaic.h"

/* All zeros is none. */
typedef struct RasterFiles {
  void *tree;
  Mosaic *vrt; /* or NULL */
} RasterFiles;

/* Opens a raster whose files are all local and whole, and notes them in `files`. The dataset's
 * description is a name that opens it again. NULL on failure. */
GDALDatasetH raster_files_open(RasterFiles *files, GdalCall *call, const char *path, Error *error);
bool raster_files_check_unchanged(const RasterFiles *files, Error *error);
void raster_files_free(RasterFiles *files);
