/* Refuses files that are too short for their raster, where GDAL would read zeros, or fail late. */
#pragma once

#include "formats/raster/files.h"

bool check_whole(const Watched *file, GDALDatasetH dataset, Error *error);

/* For the bare data behind a band of a VRT. */
bool check_raw_band(const Watched *file, const CPLXMLNode *dataset, const CPLXMLNode *band,
                    Error *error);
