/* GDAL would fetch a file that is remote, and read zeros for what some others lack, so all that a
 * raster names are looked at before it is read. */
#pragma once

#include "formats/raster/files.h"
#include "formats/raster/gdal_library.h"

/* Opens a raster whose files are all local and whole, and notes them in `files`. The dataset's
 * description is a name that opens it again. Null on failure. */
GDALDatasetH survey_raster(RasterFiles *files, GdalCall *call, const char *path, Error *error);
