/* Files beside a raster that GDAL reads as part of it: statistics, overviews, a mask, a world file.
 */
#pragma once

#include "formats/output_file.h"

/* A list of sidecars that have been moved to hidden names; null is an empty one. */
typedef struct Sidecars Sidecars;

/* Commits a raster, and sets aside the sidecars of what was there before. GDAL's own Delete would
 * take more, such as the metadata file that all the bands of a scene share. */
bool commit_raster(OutputFile *file, Sidecars **stale, Error *error);
void revert_raster(OutputFile *file, Sidecars **stale);
/* Removes those that are still set aside. */
void sidecars_discard(Sidecars *stale);
