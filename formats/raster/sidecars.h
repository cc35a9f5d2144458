/* Files beside a raster that GDAL reads as part of it: statistics, overviews, a mask, a world file.
 */
#pragma once

#include "formats/output_file.h"

/* Commits a raster, and removes the sidecars of what was there before. GDAL's own Delete would take
 * more, such as the metadata file that all the bands of a scene share. */
bool commit_raster(OutputFile *file, Error *error);
