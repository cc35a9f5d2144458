#include "formats/raster/description.h"

#include <math.h>
#include <string.h>

#include "core/number.h"
#include "formats/raster/types.h"

/* ---- Georeferencing -------------------------------------------------------------------------- */

static bool same_crs(const char *a, const char *b) {
  static const char *const options[] = {"CRITERION=EQUIVALENT_EXCEPT_AXIS_ORDER_GEOGCRS",
                                        "IGNORE_DATA_AXIS_TO_SRS_AXIS_MAPPING=YES", nullptr};
  GdalCall call;
  gdal_enter(&call);
  OGRSpatialReferenceH first = gdal.NewSpatialReference(a), second = gdal.NewSpatialReference(b);
  const bool same = first && second && gdal.IsSameEx(first, second, options);
  gdal.DestroySpatialReference(first);
  gdal.DestroySpatialReference(second);
  gdal_leave(&call);
  return same;
}

static const char *describe_crs(Arena *arena, OGRSpatialReferenceH crs) {
  char *wkt = nullptr;
  if (crs) gdal.ExportToWktEx(crs, &wkt, (const char *[]){"FORMAT=WKT2_2019", nullptr});
  const char *kept = arena_string(arena, wkt ? wkt : "");
  gdal.Free(wkt);
  return kept;
}

static const ControlPoint *describe_points(Arena *arena, const GDAL_GCP *given, int count) {
  ControlPoint *points = ARENA_NEW(arena, ControlPoint, count);
  for (int i = 0; i < count; i++)
    points[i] = (ControlPoint){{given[i].dfGCPPixel, given[i].dfGCPLine},
                               {given[i].dfGCPX, given[i].dfGCPY, given[i].dfGCPZ}};
  return points;
}

/* Some drivers give the identity for a raster that has no transform. */
static const Grid *describe_grid(Arena *arena, GDALDatasetH dataset) {
  Grid grid = {.point_count = gdal.GetGCPCount(dataset), .same_crs = same_crs};
  double t[6];
  const bool has_transform = gdal.GetGeoTransform(dataset, t) == CE_None;
  const bool placeholder = !has_transform || (t[0] == 0 && t[1] == 1 && t[2] == 0 && t[3] == 0 &&
                                              t[4] == 0 && t[5] == 1);
  if (placeholder && grid.point_count) {
    grid.points = describe_points(arena, gdal.GetGCPs(dataset), grid.point_count);
    grid.crs = describe_crs(arena, gdal.GetGCPSpatialRef(dataset));
  } else {
    if (!has_transform) return nullptr;
    grid.point_count = 0;
    grid.transform = (Affine){{t[0], t[3]}, {{t[1], t[4]}, {t[2], t[5]}}};
    grid.crs = describe_crs(arena, gdal.GetSpatialRef(dataset));
    if (placeholder && !*grid.crs) return nullptr;
  }
  return arena_copy(arena, &grid, sizeof grid);
}

static void apply_points(GDALDatasetH dataset, const Grid *grid) {
  GDAL_GCP *points = gdal.Calloc((size_t)grid->point_count, sizeof *points);
  for (int i = 0; i < grid->point_count; i++) {
    const double *pixel = grid->points[i].pixel, *ground = grid->points[i].ground;
    points[i] = (GDAL_GCP){"", "", pixel[GRID_X], pixel[GRID_Y], ground[0], ground[1], ground[2]};
  }
  gdal.SetGCPs(dataset, grid->point_count, points, grid->crs);
  gdal.Free(points);
}

void apply_grid(GDALDatasetH dataset, const Grid *grid) {
  if (grid->point_count) {
    apply_points(dataset, grid);
    return;
  }
  const Affine *map = &grid->transform;
  const double *across = map->steps[GRID_X], *down = map->steps[GRID_Y];
  gdal.SetGeoTransform(dataset, (double[]){map->origin[GRID_X], across[GRID_X], down[GRID_X],
                                           map->origin[GRID_Y], across[GRID_Y], down[GRID_Y]});
  if (*grid->crs) gdal.SetProjection(dataset, grid->crs);
}

/* ---- Elements -------------------------------------------------------------------------------- */

static Dtype describe_dtype(Arena *arena, GDALDatasetH dataset, const char *path) {
  GDALRasterBandH first = gdal.GetRasterBand(dataset, 1);
  GDALDataType type = gdal.GetRasterDataType(first);
  for (int band = 2; band <= gdal.GetRasterCount(dataset); band++)
    type = gdal.DataTypeUnion(type, gdal.GetRasterDataType(gdal.GetRasterBand(dataset, band)));
  const char *remark = gdal.GetMetadataItem(first, "PIXELTYPE", "IMAGE_STRUCTURE");
  if (type == GDT_Byte && remark && strcmp(remark, "SIGNEDBYTE") == 0) return GRAPHRUN_INT8;
  if (!dtype_from_gdal(type))
    arena_fail(arena, GRAPHRUN_ERROR_FILE, "%s: its type is not one that graphrun computes on",
               path);
  return dtype_from_gdal(type);
}

const char *describe_nodata(Arena *arena, GDALRasterBandH band) {
  const GDALDataType type = gdal.GetRasterDataType(band);
  int present = 0;
  Number number =
      type == GDT_Int64    ? number_integer(gdal.GetRasterNoDataValueAsInt64(band, &present))
      : type == GDT_UInt64 ? number_integer(gdal.GetRasterNoDataValueAsUInt64(band, &present))
                           : number_float(gdal.GetRasterNoDataValue(band, &present));
  if (!present) return nullptr;
  if (dtype_is(dtype_from_gdal(type), KINDS_INTEGER) && !number_is_exact(number) &&
      fabs(number.real) < 0x1p53 && number.real == trunc(number.real))
    number = number_integer((int64_t)number.real);
  const bool single = type == GDT_Float32 && (double)(float)number.real == number.real;
  return arena_string(arena,
                      number_label(number, single ? GRAPHRUN_FLOAT32 : GRAPHRUN_FLOAT64).text);
}

/* One nodata for all bands is compared as the data is read. Anything else is left to GDAL's masks:
 * a mask band, alpha, a nodata for each band, or one that all bands must match at once. */
static void describe_validity(Arena *arena, GDALDatasetH dataset, Description *description) {
  const char *shared = describe_nodata(arena, gdal.GetRasterBand(dataset, 1));
  int flags = 0;
  for (int i = 1; i <= gdal.GetRasterCount(dataset); i++) {
    GDALRasterBandH band = gdal.GetRasterBand(dataset, i);
    const char *own = describe_nodata(arena, band);
    const int own_flags = gdal.GetMaskFlags(band);
    if (!shared || !own || strcmp(own, shared) != 0 || own_flags == (GMF_NODATA | GMF_PER_DATASET))
      shared = nullptr;
    description->masked |= own_flags != GMF_ALL_VALID && own_flags != GMF_NODATA;
    flags |= own_flags;
  }
  description->nodata = shared;
  description->masked |= !shared && (flags & GMF_NODATA);
}

Description describe_raster(Arena *arena, GDALDatasetH dataset, const char *path) {
  const int bands = gdal.GetRasterCount(dataset);
  const int rows = gdal.GetRasterYSize(dataset), cols = gdal.GetRasterXSize(dataset);
  if (bands == 0) arena_fail(arena, GRAPHRUN_ERROR_FILE, "%s: the raster has no bands", path);
  Description description = {describe_dtype(arena, dataset, path),
                             bands == 1 ? (Shape){2, {rows, cols}}
                                        : (Shape){3, {bands, rows, cols}},
                             .grid = describe_grid(arena, dataset)};
  if (!shape_is_sane(&description.shape))
    arena_fail(arena, GRAPHRUN_ERROR_FILE, "%s: the shape %s is too large", path,
               shape_label(&description.shape).text);
  describe_validity(arena, dataset, &description);
  return description;
}

/* ---- Subdatasets ----------------------------------------------------------------------------- */

/* What follows the file in a name such as NETCDF:"sea.nc":wind; else the subdataset's number. */
static const char *short_name(Arena *arena, const char *name, const char *file, int number) {
  const char *rest = strstr(name, file);
  if (rest) rest += strlen(file);
  if (rest) rest += strspn(rest, "\":/");
  return rest && *rest ? arena_string(arena, rest) : arena_printf(arena, "%d", number);
}

Subdatasets describe_subdatasets(Arena *arena, GDALDatasetH dataset) {
  Subdatasets found = {};
  for (char **item = gdal.GetMetadata(dataset, "SUBDATASETS"); item && *item; item++) {
    const char *name = strchr(*item, '=');
    if (!name || !memmem(*item, (size_t)(name - *item), "_NAME", strlen("_NAME"))) continue;
    *ARENA_PUSH(arena, found.gdal_names, found.count) = arena_string(arena, name + 1);
  }
  found.names = ARENA_NEW(arena, const char *, found.count);
  for (int i = 0; i < found.count; i++)
    found.names[i] = short_name(arena, found.gdal_names[i], gdal.GetDescription(dataset), i + 1);
  return found;
}
