/* GDAL's functions, found when they are first needed, and the terms on which they are called. */
#pragma once

#include <cpl_compressor.h>
#include <cpl_conv.h>
#include <cpl_http.h>
#include <cpl_minixml.h>
#include <gdal.h>
#include <ogr_srs_api.h>

#include "core/dtype.h"
#include "core/error.h"

/* clang-format off */
#define GDAL_FUNCTIONS(X)                                                                          \
  X(GDAL, AllRegister) X(GDAL, GetDriverCount) X(GDAL, GetDriver) X(GDAL, GetDriverByName)         \
  X(GDAL, GetDriverShortName) X(GDAL, IdentifyDriverEx) X(GDAL, GetCacheMax64)                     \
  X(GDAL, SetCacheMax64) X(GDAL, OpenEx) X(GDAL, Create) X(GDAL, Close) X(GDAL, GetDatasetDriver)  \
  X(GDAL, GetFileList) X(GDAL, GetMetadata) X(GDAL, GetMetadataItem) X(GDAL, GetDescription)       \
  X(GDAL, GetRasterXSize) X(GDAL, GetRasterYSize) X(GDAL, GetRasterCount) X(GDAL, GetRasterBand)   \
  X(GDAL, GetRasterDataType) X(GDAL, GetDataTypeByName) X(GDAL, GetDataTypeName)                   \
  X(GDAL, GetDataTypeSizeBytes) X(GDAL, DataTypeUnion) X(GDAL, GetBlockSize) X(GDAL, ReadBlock)    \
  X(GDAL, WriteBlock) X(GDAL, RasterIOEx) X(GDAL, DatasetRasterIOEx) X(GDAL, GetMaskFlags)         \
  X(GDAL, GetMaskBand) X(GDAL, GetRasterScale) X(GDAL, GetRasterOffset)                            \
  X(GDAL, GetRasterNoDataValue) X(GDAL, GetRasterNoDataValueAsInt64)                               \
  X(GDAL, GetRasterNoDataValueAsUInt64) X(GDAL, SetRasterNoDataValue)                              \
  X(GDAL, SetRasterNoDataValueAsInt64) X(GDAL, SetRasterNoDataValueAsUInt64)                       \
  X(GDAL, GetGeoTransform) X(GDAL, SetGeoTransform) X(GDAL, GetSpatialRef) X(GDAL, SetProjection)  \
  X(GDAL, GetGCPCount) X(GDAL, GetGCPs) X(GDAL, GetGCPSpatialRef) X(GDAL, SetGCPs)                 \
  X(GDAL, GetRasterBandYSize) X(OSR, NewSpatialReference) X(OSR, DestroySpatialReference)          \
  X(OSR, ExportToWktEx) X(OSR, IsSameEx) X(OSR, GetName) X(CPL, PushErrorHandlerEx)                \
  X(CPL, PopErrorHandler) X(CPL, GetErrorHandlerUserData) X(CPL, GetThreadLocalConfigOptions)      \
  X(CPL, SetThreadLocalConfigOptions) X(CPL, SetThreadLocalConfigOption)                           \
  X(CPL, HTTPPushFetchCallback) X(CPL, HTTPPopFetchCallback) X(CPL, ParseXMLFile)                  \
  X(CPL, GetXMLValue) X(CPL, DestroyXMLNode) X(CPL, Calloc) X(CPL, ZLibInflate)                    \
  X(CPL, GetCompressor) X(CSL, AddString) X(CSL, SetNameValue) X(CSL, FindString) X(CSL, Destroy)  \
  X(VSI, GetMemFileBuffer) X(VSI, Free) X(CSL, TestBoolean) X(VSI, FReadL) X(VSI, FTellL)     \
  X(VSI, FGetNativeFileDescriptorL)
/* clang-format on */

typedef struct Gdal {
#define DECLARE(prefix, name) typeof(prefix##name) *name;
  GDAL_FUNCTIONS(DECLARE)
#undef DECLARE
} Gdal;

extern Gdal gdal;

bool gdal_load(const char *path, Error *error);

/* All use of GDAL that touches its state lies between gdal_enter and gdal_leave. There it prints
 * nothing, starts no threads and fetches nothing, and a fork waits. Only the calling thread is
 * affected, so the program around us may use GDAL as it likes. */
typedef struct GdalCall {
  struct GdalCall *outer;
  char **callers_options;
  char failure[400]; /* the first loss, or else the first that GDAL reported, or empty */
  bool lossy;        /* it has passed over something that it could not read */
} GdalCall;

void gdal_enter(GdalCall *call);
void gdal_leave(GdalCall *call);
/* The one that this thread is in, or null. */
GdalCall *gdal_current_call(void);
void gdal_note_failure(GdalCall *call, const char *message);
void gdal_note_loss(GdalCall *call, const char *message);
/* GDAL may report a failure and still return success, so both count: "PATH: cannot ACTION: ...". */
bool gdal_check(GdalCall *call, bool succeeded, const char *path, const char *action, Error *error);
/* Fails only for a loss, which explains any other failure better. */
bool gdal_check_whole(GdalCall *call, const char *path, Error *error);

/* Opens a dataset to read, with any driver but those for web services and databases. */
GDALDatasetH gdal_open(GdalCall *call, const char *name, const char *path, Error *error);
const char *gdal_driver_of(GDALDatasetH dataset);

/* GDAL gives numbers as text, which may be null. */
Wide integer_or(const char *text, Wide absent);
Wide xml_integer(const CPLXMLNode *node, const char *name, Wide absent);

/* Where a block of a GeoTIFF lies in its file; a size of 0 if it was left out. */
typedef struct TiffBlock {
  int64_t offset, size;
  int column, row;
} TiffBlock;

TiffBlock gdal_tiff_block(GDALRasterBandH band, int column, int row);

/* GDAL has one block cache. It keeps to the latest limit until all have been lifted. Returns how
 * many are in force. */
int gdal_limit_cache(int64_t bytes);
void gdal_lift_cache_limit(void);
