/* The values of an ENVI raster are bare data, and are faster to read as such. */
#pragma once

#include "core/tensor_io.h"
#include "formats/input_file.h"
#include "formats/raster/gdal_library.h"

typedef struct BareData {
  InputFile *file;
  int64_t offset;
} BareData;

bool envi_is_compressed(GDALDatasetH dataset);
int64_t envi_header_size(GDALDatasetH dataset);

/* Whether the dataset is such a raster, with elements of just this type and no gaps between them.
 */
bool is_bare_envi(GDALDatasetH dataset, Dtype dtype);
/* Gives a source that has its type and shape the file's layout. Close `data->file` whether or not
 * this succeeds. */
bool envi_open(BareData *data, GDALDatasetH dataset, Source *source, bool map, Error *error);
