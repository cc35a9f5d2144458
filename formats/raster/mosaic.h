/* Where the pixels of a VRT come from, so that the Deflate blocks behind them can be checked as
 * those of a TIFF that is read directly are. */
#pragma once

#include "formats/raster/gdal_library.h"

/* In pixels. A width of 0 stands for the whole raster, and band 0 for every band. */
typedef struct Patch {
  double x, y, width, height;
  int band;
} Patch;

/* A VRT, or a Deflate TIFF in one. */
typedef struct Mosaic Mosaic;

/* Keeps `tiff_path`, which is NULL for a VRT. NULL on failure. */
Mosaic *mosaic_create(const char *tiff_path, Error *error);
void mosaic_free(Mosaic *mosaic);
/* Says that the part `to` of a VRT is made of the part `from` of a source, which outlives it. */
bool mosaic_add(Mosaic *vrt, Patch to, Mosaic *source, Patch from, Error *error);

/* Checks each block behind a patch, once. May be called from many threads. */
bool mosaic_check(GdalCall *call, Mosaic *mosaic, Patch patch, Error *error);
