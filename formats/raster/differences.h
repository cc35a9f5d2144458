/* Tiles of 16-bit differences under Deflate: how Landsat and Sentinel-2 scenes are stored. libtiff
 * takes as long to add up the differences as to inflate them, so these are decoded here. */
#pragma once

#include "formats/input_file.h"
#include "formats/raster/gdal_library.h"

/* The dataset's file if it is such a TIFF, and otherwise NULL. Its bands are not interleaved. */
InputFile *differences_open(GDALDatasetH dataset);

/* As GDALReadBlock, with a failure noted in `call`. */
bool differences_read(GdalCall *call, const InputFile *file, GDALRasterBandH band, int column,
                      int row, uint16_t *block);
