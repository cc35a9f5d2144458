/* The blocks of a TIFF under Deflate. libtiff stops once a block is full, before the checksum, so
 * it takes some damaged blocks for data; here each is inflated to its end. Those that need no more
 * than that are decoded here too, and so are the 16-bit differences of Landsat and Sentinel-2,
 * which libtiff takes as long to add up as to inflate. */
#pragma once

#include "formats/input_file.h"
#include "formats/raster/gdal_library.h"

typedef struct Deflated {
  InputFile *file; /* null unless deflated_read can stand in for GDALReadBlock */
  int cols, rows;  /* of a block */
  int64_t row_bytes;
  bool differences;
} Deflated;

/* For a dataset whose bands lie apart. `path` is its file. Close `tiff->file` whether or not this
 * succeeds. */
bool deflated_open(Deflated *tiff, GDALDatasetH dataset, const char *path, Error *error);
/* Notes a failure in `call`. */
bool deflated_read(GdalCall *call, const Deflated *tiff, GDALRasterBandH band, int column, int row,
                   void *block);

/* Both are for what GDAL has just read from any file. The first is a quick guess; the second fails
 * if that is a damaged block of a TIFF, or the start of one. */
bool may_be_deflated(const void *data, size_t size);
bool deflated_check_read(int descriptor, int64_t offset, const void *data, size_t size,
                         Error *error);
