#include "formats/raster/types.h"

#include <string.h>

#include "core/arithmetic.h"

/* By name, since versions differ in which they have. A dtype is written as its first. */
static const struct {
  const char *name;
  Dtype dtype;
} types[] = {{"Byte", GRAPHRUN_UINT8},         {"Int8", GRAPHRUN_INT8},
             {"UInt16", GRAPHRUN_UINT16},      {"Int16", GRAPHRUN_INT16},
             {"UInt32", GRAPHRUN_UINT32},      {"Int32", GRAPHRUN_INT32},
             {"UInt64", GRAPHRUN_UINT64},      {"Int64", GRAPHRUN_INT64},
             {"Float32", GRAPHRUN_FLOAT32},    {"Float64", GRAPHRUN_FLOAT64},
             {"CFloat32", GRAPHRUN_COMPLEX64}, {"CFloat64", GRAPHRUN_COMPLEX128},
             {"CInt16", GRAPHRUN_COMPLEX64},   {"CInt32", GRAPHRUN_COMPLEX128},
             {"Float16", GRAPHRUN_FLOAT32},    {"CFloat16", GRAPHRUN_COMPLEX64}};

Dtype dtype_from_gdal(GDALDataType type) {
  const char *name = gdal.GetDataTypeName(type);
  for (int i = 0; name && i < COUNT_OF(types); i++)
    if (strcmp(types[i].name, name) == 0) return types[i].dtype;
  return GRAPHRUN_NO_DTYPE;
}

GDALDataType dtype_to_gdal(Dtype dtype) {
  GDALDataType type = GDT_Unknown;
  for (int i = 0; !type && i < COUNT_OF(types); i++)
    if (types[i].dtype == dtype) type = gdal.GetDataTypeByName(types[i].name);
  return !type && dtype == GRAPHRUN_INT8 ? GDT_Byte : type;
}
