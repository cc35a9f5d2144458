#include "formats/raster/short_files.h"

#include <string.h>

#include "formats/file_error.h"
#include "formats/raster/declared_size.h"
#include "formats/raster/envi.h"

static bool check_size(const Watched *file, Wide needed, Error *error) {
  return needed <= file->info.st_size ||
         FAIL_FILE(error, file->path,
                   "is too short: the raster takes %.0f bytes, but it holds %lld", (double)needed,
                   (long long)file->info.st_size);
}

/* Where the last block ends. Any other that is missing fails when it is read. */
static Wide tiff_size(GDALDatasetH dataset, GDALRasterBandH band) {
  int cols, rows;
  gdal.GetBlockSize(band, &cols, &rows);
  const TiffBlock last = gdal_tiff_block(band, (gdal.GetRasterXSize(dataset) - 1) / cols,
                                         (gdal.GetRasterYSize(dataset) - 1) / rows);
  return (Wide)last.offset + last.size;
}

static Wide bare_size(GDALDatasetH dataset, GDALRasterBandH band) {
  return (Wide)gdal.GetRasterXSize(dataset) * gdal.GetRasterYSize(dataset) *
         gdal.GetRasterCount(dataset) * gdal.GetDataTypeSizeBytes(gdal.GetRasterDataType(band));
}

bool check_container(const Watched *file, Error *error) {
  Wide size;
  return S_ISDIR(file->info.st_mode) ||
         (declared_size(file->path, &size, error) && check_size(file, size, error));
}

bool check_whole(const Watched *file, GDALDatasetH dataset, Error *error) {
  enum { PCRASTER_HEADER = 256 };
  const int bands = gdal.GetRasterCount(dataset);
  const char *driver = bands ? gdal_driver_of(dataset) : "";
  GDALRasterBandH last = bands ? gdal.GetRasterBand(dataset, bands) : nullptr;
  if (strcmp(driver, "GTiff") == 0) return check_size(file, tiff_size(dataset, last), error);
  if (strcmp(driver, "PCRaster") == 0)
    return check_size(file, PCRASTER_HEADER + bare_size(dataset, last), error);
  if (strcmp(driver, "ENVI") == 0 && !envi_is_compressed(dataset))
    return check_size(file, envi_header_size(dataset) + bare_size(dataset, last), error);
  return check_container(file, error);
}

static Wide raw_band_size(const CPLXMLNode *dataset, const CPLXMLNode *band) {
  const Wide size =
      gdal.GetDataTypeSizeBytes(gdal.GetDataTypeByName(gdal.GetXMLValue(band, "dataType", "Byte")));
  const Wide cols = (int)xml_integer(dataset, "rasterXSize", 0);
  const Wide rows = (int)xml_integer(dataset, "rasterYSize", 0);
  const Wide pixel = (int)xml_integer(band, "PixelOffset", size);
  const Wide line = xml_integer(band, "LineOffset", pixel * cols);
  return xml_integer(band, "ImageOffset", 0) + (line > 0 ? (rows - 1) * line : 0) +
         (pixel > 0 ? (cols - 1) * pixel : 0) + size;
}

bool check_raw_band(const Watched *file, const CPLXMLNode *dataset, const CPLXMLNode *band,
                    Error *error) {
  return check_size(file, raw_band_size(dataset, band), error);
}
