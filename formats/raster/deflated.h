/* The blocks of a TIFF under Deflate. libtiff stops once a block is full, before the checksum, so
 * it takes some damaged blocks for data; here each is inflated to its end. Those that need no more
 * than that are decoded here too, and so are the 16-bit differences of Landsat and Sentinel-2,
 * which libtiff takes as long to add up as to inflate. */
#pragma once

#include "formats/input_file.h"
#include "formats/raster/gdal_library.h"

typedef struct Deflated {
  InputFile *file; /* NULL unless the dataset is such a TIFF */
  int cols, rows;  /* of a block */
  int64_t row_bytes;
  bool interleaved, differences;
  bool decodes; /* deflated_read can stand in for GDALReadBlock */
} Deflated;

bool is_deflated_tiff(GDALDatasetH dataset);
/* `path` is the dataset's file. Close `tiff->file` whether or not this succeeds. */
bool deflated_open(Deflated *tiff, GDALDatasetH dataset, const char *path, Error *error);

/* Both note a failure in `call`. The second fails if the block is damaged, and keeps nothing. */
bool deflated_read(GdalCall *call, const Deflated *tiff, GDALRasterBandH band, int column, int row,
                   void *block);
bool deflated_check(GdalCall *call, const Deflated *tiff, TiffBlock stored);
