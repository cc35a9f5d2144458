#include "formats/raster/short_files.h"

#include <string.h>

#include "formats/file_error.h"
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

bool check_whole(const Watched *file, GDALDatasetH dataset, Error *error) {
  const int bands = gdal.GetRasterCount(dataset);
  const char *driver = gdal_driver_of(dataset);
  if (bands == 0) return true;
  GDALRasterBandH last = gdal.GetRasterBand(dataset, bands);
  if (strcmp(driver, "ENVI") == 0) return check_size(file, envi_size(dataset, last), error);
  return strcmp(driver, "GTiff") != 0 || check_size(file, tiff_size(dataset, last), error);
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
