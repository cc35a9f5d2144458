/* Refuses files that are too short for their raster, where GDAL would read zeros, or fail late. */
#pragma once

#include "formats/raster/files.h"
#include "formats/raster/gdal_library.h"

bool check_whole(const Watched *file, GDALDatasetH dataset, Error *error);
/* For a file that is not opened as a whole, since a VRT names a raster in it. */
bool check_container(const Watched *file, Error *error);

/* For the bare data behind a band of a VRT. */
bool check_raw_band(const Watched *file, const CPLXMLNode *dataset, const CPLXMLNode *band,
                    Error *error);
