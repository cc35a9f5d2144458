/* Writes a tiled GeoTIFF. GDAL makes the header, and compresses each tile, in memory; the workers
 * put the tiles in the file and in the header's index. So they need no lock, and no failed write
 * can be lost inside GDAL. */
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "formats/codec.h"
#include "formats/confinement.h"
#include "formats/file_error.h"
#include "formats/nodata_tag.h"
#include "formats/raster/description.h"
#include "formats/raster/elements.h"
#include "formats/raster/raster.h"
#include "formats/raster/sidecars.h"
#include "formats/raster/tiff_index.h"
#include "formats/raster/types.h"
#include "formats/tiles.h"

enum { TILE = 256, TILE_MULTIPLE = 16, MOST_BANDS = 65535, PAGE = 4096 };

typedef struct Codec {
  const char *name, *gdal_name;
  int highest_level;      /* 0 if it has no levels */
  const char *compressor; /* GDAL's name for it, if it can be called on its own */
} Codec;

static const Codec codecs[] = {{"none", "NONE"},
                               {"deflate", "DEFLATE", 9, "zlib"},
                               {"zstd", "ZSTD", 22, "zstd"},
                               {"lzw", "LZW"},
                               {"lzma", "LZMA"},
                               {"packbits", "PACKBITS"}};

/* A file that GDAL has made in memory; its bytes are for gdal.Free. */
typedef struct Blob {
  char *bytes;
  int64_t size;
} Blob;

typedef struct Extent {
  int64_t bands, rows, cols;
} Extent;

typedef struct GeoTiff {
  Sink sink;
  OutputFile *file;
  Sidecars *stale;
  TileWriter *writer;
  Dtype dtype, stored;
  Extent extent, tile;
  const Codec *codec;
  const CPLCompressor *compressor; /* or null */
  int level;
  Blob header;
  TiffIndex index;
  int64_t first_tile;  /* where it starts */
  _Atomic int64_t end; /* of the file so far */
  Blob notes;          /* what GeoTIFF's tags cannot say, for an .aux.xml */
  OutputFile *notes_file;
} GeoTiff;

static bool is_compressed(const GeoTiff *tiff) {
  return tiff->codec != &codecs[0];
}

static int64_t tile_bytes(const GeoTiff *tiff) {
  return tiff->tile.rows * tiff->tile.cols * dtype_size(tiff->stored);
}

static int64_t tile_number(const GeoTiff *tiff, int64_t band, int64_t row, int64_t col) {
  const Extent *extent = &tiff->extent, *tile = &tiff->tile;
  return (band * divide_up(extent->rows, tile->rows) + row / tile->rows) *
             divide_up(extent->cols, tile->cols) +
         col / tile->cols;
}

static int64_t tile_count(const GeoTiff *tiff) {
  return tile_number(tiff, tiff->extent.bands, 0, 0);
}

/* ---- TIFFs in memory ------------------------------------------------------------------------- */

/* Adds NAME=NUMBER to a list of options, which may be null, and is for gdal.Destroy. */
static char **add_number(char **options, const char *name, int64_t number) {
  Label option;
  snprintf(option.text, sizeof option.text, "%s=%" PRId64, name, number);
  return gdal.AddString(options, option.text);
}

/* `owner` makes the name unique. */
static Label memory_name(const void *owner, const char *ending) {
  Label name;
  snprintf(name.text, sizeof name.text, "/vsimem/graphrun-%p/a.tif%s", owner, ending);
  return name;
}

static Blob take_blob(const void *owner, const char *ending) {
  vsi_l_offset size = 0;
  char *bytes = (char *)gdal.GetMemFileBuffer(memory_name(owner, ending).text, &size, true);
  return (Blob){bytes, (int64_t)size};
}

/* Frees `options`, after adding those that the header and the tiles must agree on. */
static GDALDatasetH create_in_memory(const GeoTiff *tiff, const void *owner, Extent extent,
                                     char **options) {
  const GDALDataType type = dtype_to_gdal(tiff->stored);
  options = gdal.SetNameValue(options, "TILED", "YES");
  options = add_number(options, "BLOCKXSIZE", tiff->tile.cols);
  options = add_number(options, "BLOCKYSIZE", tiff->tile.rows);
  options = gdal.SetNameValue(options, "COMPRESS", tiff->codec->gdal_name);
  if (tiff->stored == GRAPHRUN_INT8 && type == GDT_Byte)
    options = gdal.SetNameValue(options, "PIXELTYPE", "SIGNEDBYTE");
  GDALDatasetH dataset =
      gdal.Create(gdal.GetDriverByName("GTiff"), memory_name(owner, "").text, (int)extent.cols,
                  (int)extent.rows, (int)extent.bands, type, options);
  gdal.Destroy(options);
  return dataset;
}

/* ---- Tiles ----------------------------------------------------------------------------------- */

static bool store(GeoTiff *tiff, int64_t number, const void *data, int64_t size, Error *error) {
  const int64_t offset =
      is_compressed(tiff) ? atomic_fetch_add(&tiff->end, size) : tiff->first_tile + number * size;
  if (!tiff_array_set(tiff->index.offsets, number, offset) ||
      !tiff_array_set(tiff->index.sizes, number, size))
    return FAIL_FILE(error, tiff->sink.path, "compression has made it too large for a TIFF");
  return output_file_write(tiff->file, offset, data, size, error);
}

/* A compressed tile, of size 0 on failure. */
typedef struct Packed {
  char *bytes; /* for gdal.Free */
  int64_t start, size;
} Packed;

static Packed compress_alone(const GeoTiff *tiff, const void *tile) {
  const CPLCompressor *compressor = tiff->compressor;
  char **options = add_number(nullptr, "LEVEL", tiff->level);
  void *bytes = nullptr;
  size_t size = 0;
  if (!compressor->pfnFunc(tile, (size_t)tile_bytes(tiff), &bytes, &size, options,
                           compressor->user_data))
    size = 0;
  gdal.Destroy(options);
  return (Packed){bytes, 0, (int64_t)size};
}

/* Some codecs can be reached only by way of a TIFF, here of this one tile. */
static Packed compress_as_tiff(const GeoTiff *tiff, const void *tile) {
  Packed packed = {};
  GDALDatasetH dataset = create_in_memory(tiff, &packed, tiff->tile, nullptr);
  if (!dataset) return packed;
  const CPLErr status = gdal.WriteBlock(gdal.GetRasterBand(dataset, 1), 0, 0, (void *)tile);
  gdal.Close(dataset);
  packed.bytes = take_blob(&packed, "").bytes;
  TiffIndex index;
  if (status != CE_None || !packed.bytes || !tiff_index_find(packed.bytes, &index)) return packed;
  return (Packed){packed.bytes, tiff_array_get(index.offsets, 0), tiff_array_get(index.sizes, 0)};
}

static bool store_compressed(GeoTiff *tiff, int64_t number, const void *tile, Error *error) {
  GdalCall call;
  gdal_enter(&call);
  const Packed packed =
      tiff->compressor ? compress_alone(tiff, tile) : compress_as_tiff(tiff, tile);
  const bool stored = gdal_check(&call, packed.size > 0, tiff->sink.path, "compress", error) &&
                      store(tiff, number, packed.bytes + packed.start, packed.size, error);
  gdal.Free(packed.bytes);
  gdal_leave(&call);
  return stored;
}

static float *widen(const GeoTiff *tiff, const void *halves, Error *error) {
  float *singles = allocate((size_t)tile_bytes(tiff), error);
  for (int64_t i = 0; singles && i < tiff->tile.rows * tiff->tile.cols; i++)
    singles[i] = (float)real_at(halves, i, tiff->dtype);
  return singles;
}

static bool encode_tile(Sink *sink, const Window *box, const void *tile, Error *error) {
  GeoTiff *tiff = (GeoTiff *)sink;
  const Range *last = &box->axes[box->rank - 1];
  const int64_t number =
      tile_number(tiff, box->rank > 2 ? last[-2].start : 0, last[-1].start, last->start);
  float *singles = nullptr;
  if (dtype_size(tiff->stored) > dtype_size(tiff->dtype) &&
      !(tile = singles = widen(tiff, tile, error)))
    return false;
  const bool stored = is_compressed(tiff) ? store_compressed(tiff, number, tile, error)
                                          : store(tiff, number, tile, tile_bytes(tiff), error);
  free(singles);
  return stored;
}

/* ---- The sink -------------------------------------------------------------------------------- */

static bool geotiff_write(Sink *sink, const Window *region, const void *data, Error *error) {
  return tile_writer_write(((GeoTiff *)sink)->writer, region, data, error);
}

static bool finish_with(OutputFile *file, Blob start, int64_t size, Error *error) {
  return output_file_write(file, 0, start.bytes, start.size, error) &&
         output_file_finish(file, size, error);
}

static bool geotiff_finish(Sink *sink, int64_t, Error *error) {
  GeoTiff *tiff = (GeoTiff *)sink;
  return finish_with(tiff->file, tiff->header, tiff->end, error) &&
         (!tiff->notes_file || finish_with(tiff->notes_file, tiff->notes, tiff->notes.size, error));
}

static bool geotiff_commit(Sink *sink, Error *error) {
  GeoTiff *tiff = (GeoTiff *)sink;
  return commit_raster(tiff->file, &tiff->stale, error) &&
         (!tiff->notes_file || output_file_commit(tiff->notes_file, error));
}

static void geotiff_revert(Sink *sink) {
  GeoTiff *tiff = (GeoTiff *)sink;
  if (tiff->notes_file) output_file_revert(tiff->notes_file);
  revert_raster(tiff->file, &tiff->stale);
}

static void geotiff_close(Sink *sink) {
  GeoTiff *tiff = (GeoTiff *)sink;
  tile_writer_free(tiff->writer);
  output_file_close(tiff->file);
  output_file_close(tiff->notes_file);
  sidecars_discard(tiff->stale);
  gdal.Free(tiff->header.bytes);
  gdal.Free(tiff->notes.bytes);
  free(tiff);
}

static const SinkMethods geotiff_methods = {.write = geotiff_write,
                                            .finish = geotiff_finish,
                                            .commit = geotiff_commit,
                                            .revert = geotiff_revert,
                                            .close = geotiff_close};

/* ---- Making it ------------------------------------------------------------------------------- */

static const CPLCompressor *find_compressor(const char *name) {
  GdalCall call;
  gdal_enter(&call);
  const CPLCompressor *compressor = gdal.GetCompressor(name);
  gdal_leave(&call);
  return compressor;
}

static bool choose_codec(GeoTiff *tiff, const SinkRequest *request, Error *error) {
  for (const Codec *codec = codecs; codec < codecs + COUNT_OF(codecs); codec++) {
    if (!codec_matches(request->compress, codec->name, codec->highest_level, &tiff->level))
      continue;
    tiff->codec = codec;
    tiff->compressor = codec->compressor ? find_compressor(codec->compressor) : nullptr;
    return true;
  }
  return FAIL(error, GRAPHRUN_ERROR_USAGE,
              "%s: cannot compress a GeoTIFF with '%s'; the codecs are none, deflate[:1-9], "
              "zstd[:1-22], lzw, lzma and packbits",
              request->path, request->compress);
}

static bool choose_layout(GeoTiff *tiff, const SinkRequest *request, Error *error) {
  const Shape *shape = &request->shape;
  const int64_t *dims = shape->dims + shape->rank, count = shape_count(shape);
  Extent *extent = &tiff->extent;
  if (shape->rank >= 2) *extent = (Extent){shape->rank > 2 ? dims[-3] : 1, dims[-2], dims[-1]};
  if (count == 0 || count != extent->bands * extent->rows * extent->cols ||
      extent->bands > MOST_BANDS || max64(extent->rows, extent->cols) > INT_MAX)
    return FAIL(error, GRAPHRUN_ERROR_USAGE,
                "%s: a GeoTIFF holds (rows, cols) or (bands, rows, cols), with 1 to %d bands and 1 "
                "to 2^31 - 1 rows and columns, but the shape is %s",
                request->path, MOST_BANDS, shape_label(shape).text);
  tiff->tile = (Extent){1, min64(TILE, round_up(extent->rows, TILE_MULTIPLE)),
                        min64(TILE, round_up(extent->cols, TILE_MULTIPLE))};
  for (int axis = 0; axis < shape->rank; axis++) tiff->sink.tile[axis] = 1;
  tiff->sink.tile[shape->rank - 2] = tiff->tile.rows;
  tiff->sink.tile[shape->rank - 1] = tiff->tile.cols;
  tiff->dtype = request->dtype;
  tiff->stored = dtype_to_gdal(tiff->dtype)     ? tiff->dtype
                 : tiff->dtype == GRAPHRUN_BOOL ? GRAPHRUN_UINT8
                                                : GRAPHRUN_FLOAT32;
  return true;
}

/* A TIFF has one for all bands. */
static void apply_nodata(const GeoTiff *tiff, GDALDatasetH dataset, Number nodata) {
  GDALRasterBandH band = gdal.GetRasterBand(dataset, 1);
  if (tiff->stored == GRAPHRUN_INT64)
    gdal.SetRasterNoDataValueAsInt64(band, (int64_t)nodata.integer);
  else if (tiff->stored == GRAPHRUN_UINT64)
    gdal.SetRasterNoDataValueAsUInt64(band, (uint64_t)nodata.integer);
  else
    gdal.SetRasterNoDataValue(band, nodata.real);
}

/* Three bands of bytes are a colour picture; a fourth must not be taken for alpha. */
static char **header_options(const GeoTiff *tiff) {
  const double worst_growth = is_compressed(tiff) ? 1.6 : 1.05; /* LZW's, on noise, is 1.5 */
  const bool big = (double)tile_count(tiff) * (double)tile_bytes(tiff) * worst_growth > UINT32_MAX;
  const bool colour = tiff->extent.bands == 3 && tiff->dtype == GRAPHRUN_UINT8;
  char **options = gdal.SetNameValue(nullptr, "SPARSE_OK", "YES");
  options = gdal.SetNameValue(options, "INTERLEAVE", "BAND");
  options = gdal.SetNameValue(options, "PHOTOMETRIC", colour ? "RGB" : "MINISBLACK");
  return gdal.SetNameValue(options, "BIGTIFF", big ? "YES" : "NO");
}

static bool make_header(GeoTiff *tiff, const SinkRequest *request, Error *error) {
  GdalCall call;
  gdal_enter(&call);
  GDALDatasetH dataset = create_in_memory(tiff, tiff, tiff->extent, header_options(tiff));
  if (dataset) {
    Number nodata;
    if (nodata_tag(request, &nodata)) apply_nodata(tiff, dataset, nodata);
    if (request->grid) apply_grid(dataset, request->grid);
    gdal.Close(dataset);
  }
  tiff->header = take_blob(tiff, "");
  tiff->notes = take_blob(tiff, ".aux.xml");
  const bool made = gdal_check(
      &call, dataset && tiff->header.bytes && tiff_index_find(tiff->header.bytes, &tiff->index),
      request->path, "make a GeoTIFF", error);
  gdal_leave(&call);
  return made;
}

static bool create_files(GeoTiff *tiff, const SinkRequest *request, Error *error) {
  tiff->first_tile = round_up(tiff->header.size, tile_bytes(tiff) % PAGE ? TILE_MULTIPLE : PAGE);
  tiff->end = tiff->first_tile + (is_compressed(tiff) ? 0 : tile_count(tiff) * tile_bytes(tiff));
  if (!(tiff->file = output_file_create(request->path, tiff->end, error))) return false;
  tiff->sink.path = output_file_path(tiff->file);
  tiff->sink.file = tiff->file;
  char path[PATH_MAX + sizeof ".aux.xml"];
  snprintf(path, sizeof path, "%s.aux.xml", request->path);
  return !tiff->notes.bytes || (check_confined(path, request->folder, error) &&
                                (tiff->notes_file = output_file_create(path, 0, error)));
}

Sink *geotiff_create(const SinkRequest *request, Error *error) {
  GeoTiff *tiff = allocate(sizeof *tiff, error);
  if (!tiff) return nullptr;
  tiff->sink.methods = &geotiff_methods;
  if (choose_codec(tiff, request, error) && choose_layout(tiff, request, error) &&
      make_header(tiff, request, error) && create_files(tiff, request, error) &&
      (tiff->writer =
           tile_writer_create(&tiff->sink, tiff->dtype, &request->shape, encode_tile, error)))
    return &tiff->sink;
  geotiff_close(&tiff->sink);
  return nullptr;
}
