/* Whatever GDAL reads, and GeoTIFF and PNG as outputs. */
#include "formats/raster/raster.h"

#include <string.h>

#include "formats/format.h"
#include "formats/raster/gdal_library.h"

static Sink *raster_create(const SinkRequest *request, Error *error) {
  if (request->member) {
    error_format(error, GRAPHRUN_ERROR_USAGE, "%s: it holds one tensor, so leave out ':%s'",
                 request->path, request->member);
    return nullptr;
  }
  if (strcasecmp(strrchr(request->path, '.'), ".png") == 0) return png_create(request, error);
  return gdal_load(request->path, error) ? geotiff_create(request, error) : nullptr;
}

const Format raster_format = {"raster", .has_members = true, .open = raster_open,
                              .list = raster_list, .create = raster_create};
