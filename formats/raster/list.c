/* What `graphrun show` says of a raster. */
#include <string.h>

#include "core/number.h"
#include "core/text.h"
#include "formats/raster/description.h"
#include "formats/raster/raster.h"
#include "formats/raster/survey.h"

typedef struct Listing {
  const char *path;
  TensorVisitor *visit;
  void *context;
  Arena arena;
  GdalCall call;
  RasterFiles files;
  GDALDatasetH file, part; /* open at the moment */
  graphrun_setting *tags;
  int tag_count;
} Listing;

static void add_tag(Listing *listing, const char *name, const char *value) {
  if (!value) return;
  *ARENA_PUSH(&listing->arena, listing->tags, listing->tag_count) = (graphrun_setting){name, value};
}

static const char *number_text(Arena *arena, double number) {
  return arena_string(arena, number_label(number_float(number), GRAPHRUN_FLOAT64).text);
}

static const char *pair_text(Arena *arena, double x, double y) {
  return arena_printf(arena, "%s, %s", number_text(arena, x), number_text(arena, y));
}

static const char *scale_of(Arena *arena, GDALRasterBandH band) {
  const double scale = gdal.GetRasterScale(band, nullptr);
  return scale == 1 ? nullptr : number_text(arena, scale);
}

static const char *offset_of(Arena *arena, GDALRasterBandH band) {
  const double offset = gdal.GetRasterOffset(band, nullptr);
  return offset == 0 ? nullptr : number_text(arena, offset);
}

/* A value for each band, if any has one. */
static void add_band_tag(Listing *listing, GDALDatasetH dataset, const char *name,
                         const char *(*value_of)(Arena *arena, GDALRasterBandH band)) {
  Text text = {&listing->arena};
  bool any = false;
  for (int band = 1; band <= gdal.GetRasterCount(dataset); band++) {
    const char *value = value_of(text.arena, gdal.GetRasterBand(dataset, band));
    text_printf(&text, "%s%s", band > 1 ? ", " : "", value ? value : "none");
    any |= value != nullptr;
  }
  if (any) add_tag(listing, name, text.data);
}

static void add_grid_tags(Listing *listing, GDALDatasetH dataset, const Grid *grid) {
  Arena *arena = &listing->arena;
  const double *origin = grid->transform.origin;
  const double *across = grid->transform.steps[GRID_X], *down = grid->transform.steps[GRID_Y];
  OGRSpatialReferenceH crs =
      grid->point_count ? gdal.GetGCPSpatialRef(dataset) : gdal.GetSpatialRef(dataset);
  add_tag(listing, "crs", crs ? arena_string(arena, gdal.GetName(crs)) : nullptr);
  if (grid->point_count) {
    add_tag(listing, "control points", arena_printf(arena, "%d", grid->point_count));
    return;
  }
  add_tag(listing, "origin", pair_text(arena, origin[GRID_X], origin[GRID_Y]));
  add_tag(listing, "pixel size", pair_text(arena, across[GRID_X], down[GRID_Y]));
  if (down[GRID_X] != 0 || across[GRID_Y] != 0)
    add_tag(listing, "rotation", pair_text(arena, down[GRID_X], across[GRID_Y]));
}

static void visit_dataset(Listing *listing, GDALDatasetH dataset, const char *name) {
  Arena *arena = &listing->arena;
  const Description raster = describe_raster(arena, dataset, listing->path);
  GDALRasterBandH first = gdal.GetRasterBand(dataset, 1);
  int cols, rows;
  gdal.GetBlockSize(first, &cols, &rows);
  listing->tags = nullptr;
  listing->tag_count = 0;
  add_tag(listing, "stored as", gdal.GetDataTypeName(gdal.GetRasterDataType(first)));
  add_tag(listing, "block", arena_printf(arena, "%d, %d", rows, cols));
  add_tag(listing, "compression",
          arena_string(arena, gdal.GetMetadataItem(dataset, "COMPRESSION", "IMAGE_STRUCTURE")));
  if (!raster.nodata) add_band_tag(listing, dataset, "nodata by band", describe_nodata);
  if (raster.masked)
    add_tag(listing, "mask", gdal.GetMaskFlags(first) & GMF_ALPHA ? "alpha" : "yes");
  add_band_tag(listing, dataset, "scale", scale_of);
  add_band_tag(listing, dataset, "offset", offset_of);
  if (raster.grid) add_grid_tags(listing, dataset, raster.grid);
  const graphrun_type type = {raster.dtype, raster.shape.rank, raster.shape.dims, raster.nodata};
  listing->visit(listing->context, &(graphrun_stored){name, gdal_driver_of(dataset), type,
                                                      listing->tags, (size_t)listing->tag_count});
}

static void list_file(void *context) {
  Listing *listing = context;
  Arena *arena = &listing->arena;
  listing->file = survey_raster(&listing->files, &listing->call, listing->path, arena->error);
  if (!listing->file) arena_escape(arena);
  const Subdatasets parts = describe_subdatasets(arena, listing->file);
  if (parts.count == 0) visit_dataset(listing, listing->file, "");
  for (int i = 0; i < parts.count; i++) {
    if (listing->part) gdal.Close(listing->part);
    listing->part = gdal_open(&listing->call, parts.gdal_names[i], listing->path, arena->error);
    if (!listing->part) arena_escape(arena);
    visit_dataset(listing, listing->part, parts.names[i]);
  }
}

bool raster_list(const SourceRequest *request, TensorVisitor *visit, void *context, Error *error) {
  if (!gdal_load(request->path, error)) return false;
  Listing listing = {request->path, visit, context};
  gdal_enter(&listing.call);
  const bool tried = arena_try(&listing.arena, error, list_file, &listing);
  const bool listed = gdal_check_whole(&listing.call, request->path, error) && tried;
  if (listing.part) gdal.Close(listing.part);
  if (listing.file) gdal.Close(listing.file);
  gdal_leave(&listing.call);
  raster_files_free(&listing.files);
  arena_free(&listing.arena);
  return listed;
}
