#include "formats/raster/envi.h"

#include <string.h>

#include "formats/dense_source.h"
#include "formats/raster/types.h"

static const char *header_item(GDALDatasetH dataset, const char *name) {
  return gdal.GetMetadataItem(dataset, name, "ENVI");
}

static int64_t header_number(GDALDatasetH dataset, const char *name, int64_t absent) {
  return (int64_t)integer_or(header_item(dataset, name), absent);
}

bool envi_is_compressed(GDALDatasetH dataset) {
  return header_number(dataset, "file_compression", 0) != 0;
}

int64_t envi_header_size(GDALDatasetH dataset) {
  return header_number(dataset, "header_offset", 0);
}

bool is_bare_envi(GDALDatasetH dataset, Dtype dtype) {
  return strcmp(gdal_driver_of(dataset), "ENVI") == 0 && !envi_is_compressed(dataset) &&
         !header_item(dataset, "major_frame_offsets") && envi_header_size(dataset) >= 0 &&
         gdal.GetRasterDataType(gdal.GetRasterBand(dataset, 1)) == dtype_to_gdal(dtype);
}

bool envi_open(BareData *data, GDALDatasetH dataset, Source *source, bool map, Error *error) {
  const DenseLayout layout = {source->dtype, source->shape, envi_header_size(dataset),
                              header_number(dataset, "byte_order", MACHINE_IS_BIG_ENDIAN) != 0};
  *data = (BareData){input_file_open(source->path, error), layout.offset};
  if (!data->file || !dense_check_layout(source->path, data->file->size, &layout, error))
    return false;
  dense_describe(&layout, source);
  const char *interleave = gdal.GetMetadataItem(dataset, "INTERLEAVE", "IMAGE_STRUCTURE");
  if (source->shape.rank == 3 && interleave && strcmp(interleave, "BAND") != 0)
    strides_in_order(&source->shape, dtype_size(source->dtype),
                     strcmp(interleave, "LINE") == 0 ? (int[]){1, 0, 2} : (int[]){1, 2, 0},
                     source->strides);
  memset(source->tile, 0, sizeof source->tile);
  const char *mapping = map ? input_file_map(data->file) : nullptr;
  source->memory = mapping ? mapping + data->offset : nullptr;
  return true;
}
