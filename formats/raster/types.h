/* GDAL's element types, and ours. */
#pragma once

#include "core/dtype.h"
#include "formats/raster/gdal_library.h"

/* The type that holds GDAL's without loss, or GRAPHRUN_NO_DTYPE. */
Dtype dtype_from_gdal(GDALDataType type);
/* GDT_Unknown if it has none. Before GDAL 3.7, int8 is a Byte with a remark. */
GDALDataType dtype_to_gdal(Dtype dtype);
