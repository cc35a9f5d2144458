/* A raster as a source. A dataset serves one thread at a time, so each worker gets its own. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "formats/dense_source.h"
#include "formats/member.h"
#include "formats/raster/deflated.h"
#include "formats/raster/description.h"
#include "formats/raster/envi.h"
#include "formats/raster/raster.h"
#include "formats/raster/survey.h"
#include "formats/raster/types.h"
#include "formats/tiles.h"

enum {
  USUAL_CACHE_BYTES = 128 << 20,
  SMALLEST_TILE_BYTES = 64 << 10, /* worth a call */
  STREAM_TILE_BYTES = 4 << 20,    /* where a step back means decoding from the start again */
  VRT_TILE = 512
};

typedef struct Handle {
  struct Handle *next;
  GDALDatasetH dataset;
  pthread_t owner;
} Handle;

typedef struct Raster Raster;

/* The values of a raster, or its mask. */
typedef struct Layer {
  Source source;
  Raster *raster;
  TileReader *reader;
} Layer;

struct Raster {
  Layer values, mask;
  Arena arena;
  RasterFiles files;
  const char *gdal_name;
  int block_rows; /* if tiles are columns of blocks that need no conversion, else 0 */
  Deflated deflated;
  BareData bare;
  pthread_mutex_t lock;
  Handle *idle;
};

/* ---- Datasets -------------------------------------------------------------------------------- */

/* Only a thread's own will do: datasets that one thread has opened may share a file and its
 * position, as the raw bands of VRTs do. */
static Handle *take_idle(Raster *raster) {
  pthread_mutex_lock(&raster->lock);
  Handle **link = &raster->idle;
  while (*link && !pthread_equal((*link)->owner, pthread_self())) link = &(*link)->next;
  Handle *handle = *link;
  if (handle) *link = handle->next;
  pthread_mutex_unlock(&raster->lock);
  return handle;
}

static void give_back(Raster *raster, Handle *handle) {
  pthread_mutex_lock(&raster->lock);
  handle->next = raster->idle;
  raster->idle = handle;
  pthread_mutex_unlock(&raster->lock);
}

static Handle *create_handle(Error *error) {
  Handle *handle = allocate(sizeof *handle, error);
  if (handle) handle->owner = pthread_self();
  return handle;
}

static void close_handle(Handle *handle) {
  if (handle && handle->dataset) gdal.Close(handle->dataset);
  free(handle);
}

static Handle *take_handle(Raster *raster, GdalCall *call, Error *error) {
  Handle *handle = take_idle(raster);
  if (handle || !(handle = create_handle(error))) return handle;
  handle->dataset = gdal_open(call, raster->gdal_name, raster->values.source.path, error);
  if (raster_files_check_unchanged(&raster->files, error) && handle->dataset) return handle;
  close_handle(handle);
  return nullptr;
}

/* ---- Reading --------------------------------------------------------------------------------- */

/* A tile, as GDAL counts. */
typedef struct Area {
  int band, bands, row, rows, col, cols;
  GSpacing pixel_bytes, row_bytes, band_bytes;
} Area;

static Area area_of(const Source *source, const Window *box) {
  const int y = box->rank - 2, x = y + 1;
  const Range bands = y ? box->axes[0] : (Range){0, 1, 1};
  const GSpacing size = dtype_size(source->dtype), row_bytes = source->tile[x] * size;
  return (Area){(int)bands.start + 1,
                (int)range_count(bands),
                (int)box->axes[y].start,
                (int)range_count(box->axes[y]),
                (int)box->axes[x].start,
                (int)range_count(box->axes[x]),
                size,
                row_bytes,
                source->tile[y] * row_bytes};
}

/* Straight into place, past GDAL's cache. */
static bool read_blocks(GdalCall *call, const Raster *raster, GDALDatasetH dataset, Area area,
                        char *tile) {
  GDALRasterBandH band = gdal.GetRasterBand(dataset, area.band);
  const int column = (int)(area.col * area.pixel_bytes / area.row_bytes);
  for (int64_t done = 0; done < area.rows; done += raster->block_rows) {
    const int row = (int)((area.row + done) / raster->block_rows);
    void *block = tile + done * area.row_bytes;
    const bool read = raster->deflated.file
                          ? deflated_read(call, &raster->deflated, band, column, row, block)
                          : gdal.ReadBlock(band, column, row, block) == CE_None;
    if (!read) return false;
  }
  return true;
}

static bool read_values(GdalCall *call, const Raster *raster, GDALDatasetH dataset, Area area,
                        char *tile) {
  if (raster->block_rows) return read_blocks(call, raster, dataset, area, tile);
  return gdal.DatasetRasterIOEx(dataset, GF_Read, area.col, area.row, area.cols, area.rows, tile,
                                area.cols, area.rows, dtype_to_gdal(raster->values.source.dtype),
                                area.bands, area.bands == 1 ? &area.band : nullptr,
                                area.pixel_bytes, area.row_bytes, area.band_bytes,
                                nullptr) == CE_None;
}

static bool read_mask(GDALDatasetH dataset, Area area, char *tile) {
  for (int i = 0; i < area.bands; i++)
    if (gdal.RasterIOEx(gdal.GetMaskBand(gdal.GetRasterBand(dataset, area.band + i)), GF_Read,
                        area.col, area.row, area.cols, area.rows, tile + i * area.band_bytes,
                        area.cols, area.rows, GDT_Byte, 1, area.row_bytes, nullptr) != CE_None)
      return false;
  return true;
}

/* GDAL hands a source that is marked shared="0" from thread to thread. If that is a VRT, it may
 * share its files with another, so such rasters are read one tile at a time. */
static bool read_area(GdalCall *call, const Layer *layer, GDALDatasetH dataset, Area area,
                      char *tile) {
  static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
  const Raster *raster = layer->raster;
  const bool takes_turns = raster->files.has_inner_vrt && raster->files.has_unshared_source;
  if (takes_turns) pthread_mutex_lock(&turn);
  const bool read = layer == &raster->mask ? read_mask(dataset, area, tile)
                                           : read_values(call, raster, dataset, area, tile);
  if (takes_turns) pthread_mutex_unlock(&turn);
  return read;
}

static bool decode_tile(Source *source, const Window *box, void *tile, Error *error) {
  Raster *raster = ((Layer *)source)->raster;
  const Area area = area_of(source, box);
  GdalCall call;
  gdal_enter(&call);
  Handle *handle = take_handle(raster, &call, error);
  bool read = false;
  if (handle) {
    read = read_area(&call, (Layer *)source, handle->dataset, area, tile);
    read = gdal_check(&call, read, source->path, "read", error);
    give_back(raster, handle);
  }
  gdal_leave(&call);
  if (!read) raster_files_check_unchanged(&raster->files, error); /* the better explanation */
  return read;
}

static bool layer_read(Source *source, const Window *region, void *data, Error *error) {
  const Layer *layer = (Layer *)source;
  const BareData *bare = &layer->raster->bare;
  return layer->reader ? tile_reader_read(layer->reader, region, data, error)
                       : dense_read_region(bare->file, bare->offset, source, region, data, error);
}

/* ---- Opening and closing --------------------------------------------------------------------- */

static bool raster_check_unchanged(Source *source, Error *error) {
  return raster_files_check_unchanged(&((Layer *)source)->raster->files, error);
}

static void raster_close(Source *source) {
  Raster *raster = (Raster *)source;
  GdalCall call;
  gdal_enter(&call);
  for (Handle *handle = raster->idle, *next; handle; handle = next) {
    next = handle->next;
    close_handle(handle);
  }
  gdal_lift_cache_limit();
  gdal_leave(&call);
  tile_reader_free(raster->values.reader);
  tile_reader_free(raster->mask.reader);
  input_file_close(raster->deflated.file);
  input_file_close(raster->bare.file);
  raster_files_free(&raster->files);
  pthread_mutex_destroy(&raster->lock);
  arena_free(&raster->arena);
  free(raster);
}

static const SourceMethods raster_methods = {
    .read = layer_read, .check_unchanged = raster_check_unchanged, .close = raster_close};

static bool has_plain_blocks(GDALDatasetH dataset, Dtype dtype, int cols, int rows) {
  for (int i = 1; i <= gdal.GetRasterCount(dataset); i++) {
    GDALRasterBandH band = gdal.GetRasterBand(dataset, i);
    int width, height;
    gdal.GetBlockSize(band, &width, &height);
    if (gdal.GetRasterDataType(band) != dtype_to_gdal(dtype) || width != cols || height != rows)
      return false;
  }
  return true;
}

/* A tile is a block, or a few thin strips; and all bands where they are stored pixel by pixel. */
static void choose_tile(Raster *raster, GDALDatasetH dataset) {
  Source *source = &raster->values.source;
  const int y = source->shape.rank - 2, x = y + 1;
  const int64_t *dims = source->shape.dims;
  const char *driver = gdal_driver_of(dataset);
  const char *interleave = gdal.GetMetadataItem(dataset, "INTERLEAVE", "IMAGE_STRUCTURE");
  const int64_t bands = y && interleave && strcmp(interleave, "PIXEL") == 0 ? dims[0] : 1;
  const bool is_vrt = strcmp(driver, "VRT") == 0;
  const bool is_stream = strcmp(driver, "PNG") == 0 || strcmp(driver, "JPEG") == 0;
  int cols, rows;
  gdal.GetBlockSize(gdal.GetRasterBand(dataset, 1), &cols, &rows);
  cols = (int)max64(cols, 1), rows = (int)max64(rows, 1);
  if (is_vrt && cols < dims[x]) cols = (int)min64(VRT_TILE, dims[x]), rows = VRT_TILE;
  const int64_t strips = (is_stream ? STREAM_TILE_BYTES : SMALLEST_TILE_BYTES) / bands / rows /
                         cols / dtype_size(source->dtype);
  source->tile[0] = bands;
  source->tile[y] = rows * (cols < dims[x] ? 1 : clamp64(strips, 1, divide_up(dims[y], rows)));
  source->tile[x] = cols;
  if (!is_vrt && bands == 1 && has_plain_blocks(dataset, source->dtype, cols, rows))
    raster->block_rows = rows;
}

typedef struct Opening {
  Raster *raster;
  const SourceRequest *request;
  GdalCall call;
  int64_t cache_bytes; /* for this raster's tiles */
} Opening;

static void start_layer(Opening *opening, Layer *layer) {
  Source *source = &layer->source;
  Arena *arena = &opening->raster->arena;
  strides_in_c_order(&source->shape, dtype_size(source->dtype), source->strides);
  layer->raster = opening->raster;
  layer->reader = tile_reader_create(source, decode_tile, opening->cache_bytes, arena->error);
  if (!layer->reader) arena_escape(arena);
}

/* A file of several rasters has no bands of its own, but for the first page of a TIFF. */
static void choose_subdataset(Opening *opening, Handle *handle) {
  Arena *arena = &opening->raster->arena;
  const SourceRequest *request = opening->request;
  if (!request->member && gdal.GetRasterCount(handle->dataset) > 0) return;
  const Subdatasets parts = describe_subdatasets(arena, handle->dataset);
  if (parts.count == 0 && request->member) {
    const char *only =
        gdal.GetMetadataItem(gdal.GetRasterBand(handle->dataset, 1), "NETCDF_VARNAME", nullptr);
    if (only && member_names_match(only, request->member)) return;
    arena_fail(arena, GRAPHRUN_ERROR_USAGE, "%s: it holds one raster, so leave out ':%s'",
               request->path, request->member);
  }
  const int chosen = member_choose(request, parts.names, parts.count, arena->error);
  if (chosen < 0) arena_escape(arena);
  gdal.Close(handle->dataset);
  opening->raster->gdal_name = parts.gdal_names[chosen];
  handle->dataset =
      gdal_open(&opening->call, parts.gdal_names[chosen], request->path, arena->error);
  if (!handle->dataset) arena_escape(arena);
}

static void open_raster(void *context) {
  Opening *opening = context;
  Raster *raster = opening->raster;
  Arena *arena = &raster->arena;
  const char *path = arena_string(arena, opening->request->path);
  Handle *handle = raster->idle = create_handle(arena->error);
  if (!handle ||
      !(handle->dataset = survey_raster(&raster->files, &opening->call, path, arena->error)))
    arena_escape(arena);
  raster->gdal_name = arena_string(arena, gdal.GetDescription(handle->dataset));
  choose_subdataset(opening, handle);
  const Description description = describe_raster(arena, handle->dataset, path);
  Source *values = &raster->values.source, *mask = &raster->mask.source;
  *values = (Source){.methods = &raster_methods,
                     .path = path,
                     .dtype = description.dtype,
                     .shape = description.shape,
                     .nodata = description.nodata,
                     .grid = description.grid};
  choose_tile(raster, handle->dataset);
  if (raster->block_rows && !deflated_open(&raster->deflated, handle->dataset, path, arena->error))
    arena_escape(arena);
  if (!description.masked && is_bare_envi(handle->dataset, values->dtype)) {
    raster->values.raster = raster;
    if (!envi_open(&raster->bare, handle->dataset, values, opening->request->map, arena->error))
      arena_escape(arena);
    return;
  }
  start_layer(opening, &raster->values);
  if (!description.masked) return;
  *mask = *values;
  mask->dtype = GRAPHRUN_BOOL;
  start_layer(opening, &raster->mask);
  values->mask = mask;
}

Source *raster_open(const SourceRequest *request, Error *error) {
  Raster *raster = gdal_load(request->path, error) ? allocate(sizeof *raster, error) : nullptr;
  if (!raster) return nullptr;
  pthread_mutex_init(&raster->lock, nullptr);
  Opening opening = {raster, request};
  gdal_enter(&opening.call);
  /* Half is for GDAL's own cache, and the rasters that are open share the rest. */
  const int64_t half = (request->cache_bytes ? request->cache_bytes : USUAL_CACHE_BYTES) / 2;
  opening.cache_bytes = half / (2 + gdal_limit_cache(half));
  const bool tried = arena_try(&raster->arena, error, open_raster, &opening);
  const bool opened = gdal_check_whole(&opening.call, request->path, error) && tried;
  gdal_leave(&opening.call);
  if (opened) return &raster->values.source;
  raster_close(&raster->values.source);
  return nullptr;
}
