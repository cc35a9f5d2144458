#include "formats/raster/deflated.h"

#include <stdlib.h>
#include <string.h>

#include "formats/dense_source.h"
#include "formats/raster/tiff_file.h"

/* ---- Decoding -------------------------------------------------------------------------------- */

enum { LANES = 8 };
typedef uint16_t Lanes
    __attribute__((vector_size(LANES * sizeof(uint16_t)), aligned(2), may_alias));

#ifdef __clang__
#define SHUFFLE __builtin_shufflevector
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (Lanes){__VA_ARGS__})
#endif

static bool is_stored(GDALMajorObjectH object, const char *item, const char *value) {
  const char *found = gdal.GetMetadataItem(object, item, "IMAGE_STRUCTURE");
  return found && value ? strcmp(found, value) == 0 : found == value;
}

static bool can_decode(Deflated *tiff, GDALDatasetH dataset) {
  GDALRasterBandH band = gdal.GetRasterBand(dataset, 1);
  const GDALDataType type = gdal.GetRasterDataType(band);
  gdal.GetBlockSize(band, &tiff->cols, &tiff->rows);
  tiff->row_bytes = (int64_t)tiff->cols * gdal.GetDataTypeSizeBytes(type);
  tiff->differences = is_stored(dataset, "PREDICTOR", "2") &&
                      (type == GDT_UInt16 || type == GDT_Int16) && tiff->cols % LANES == 0;
  /* An older GDAL may not mention a predictor that is there. */
  const bool plain =
      GDAL_VERSION_NUM >= GDAL_COMPUTE_VERSION(3, 6, 0) && is_stored(dataset, "PREDICTOR", nullptr);
  /* GDAL presents one tall strip as a block for each row, of which only the first has a place. */
  const bool split = tiff->rows == 1 && gdal_tiff_block(band, 0, 1).size == 0;
  return is_stored(band, "NBITS", nullptr) && (tiff->differences || plain) && !split;
}

bool deflated_open(Deflated *tiff, GDALDatasetH dataset, const char *path, Error *error) {
  if (strcmp(gdal_driver_of(dataset), "GTiff") != 0 ||
      !is_stored(dataset, "COMPRESSION", "DEFLATE") || !can_decode(tiff, dataset))
    return true;
  char order;
  if (!(tiff->file = input_file_open(path, error)) ||
      !input_file_read(tiff->file, 0, &order, 1, error))
    return false;
  if (order == (MACHINE_IS_BIG_ENDIAN ? 'M' : 'I')) return true;
  input_file_close(tiff->file);
  tiff->file = nullptr;
  return true;
}

static void add_up(Lanes *row, int count) {
  const Lanes zero = {};
  Lanes carry = zero;
  for (int i = 0; i < count; i++) {
    Lanes sums = row[i];
    sums += SHUFFLE(zero, sums, 7, 8, 9, 10, 11, 12, 13, 14);
    sums += SHUFFLE(zero, sums, 6, 7, 8, 9, 10, 11, 12, 13);
    sums += SHUFFLE(zero, sums, 4, 5, 6, 7, 8, 9, 10, 11);
    row[i] = sums + carry;
    carry += sums[LANES - 1];
  }
}

static bool report_damage(const Deflated *tiff, TiffBlock stored, Error *error) {
  return FAIL(error, GRAPHRUN_ERROR_FILE, "the block at row %d, column %d is damaged",
              stored.row * tiff->rows, stored.column * tiff->cols);
}

static bool inflate_block(const Deflated *tiff, TiffBlock stored, void *block, int64_t least,
                          Error *error) {
  if (stored.size > tiff->file->size - stored.offset) return report_damage(tiff, stored, error);
  void *packed = malloc((size_t)stored.size);
  const size_t room = (size_t)(tiff->rows * tiff->row_bytes);
  size_t size = 0;
  const bool inflated =
      (packed ? input_file_read(tiff->file, stored.offset, packed, stored.size, error)
              : FAIL_NO_MEMORY(error)) &&
      ((gdal.ZLibInflate(packed, (size_t)stored.size, block, room, &size) &&
        (int64_t)size >= least) ||
       report_damage(tiff, stored, error));
  free(packed);
  return inflated;
}

bool deflated_read(GdalCall *call, const Deflated *tiff, GDALRasterBandH band, int column, int row,
                   void *block) {
  const TiffBlock stored = gdal_tiff_block(band, column, row);
  if (stored.size <= 0) return gdal.ReadBlock(band, column, row, block) == CE_None;
  const int64_t needed =
      min64(tiff->rows, gdal.GetRasterBandYSize(band) - (int64_t)row * tiff->rows);
  Error error;
  if (!inflate_block(tiff, stored, block, needed * tiff->row_bytes, &error)) {
    gdal_note_failure(call, error.message);
    return false;
  }
  for (int64_t i = 0; tiff->differences && i < needed; i++)
    add_up((Lanes *)((char *)block + i * tiff->row_bytes), tiff->cols / LANES);
  return true;
}

/* ---- Checking what GDAL decodes -------------------------------------------------------------- */

/* libtiff refuses a block that starts otherwise. */
bool may_be_deflated(const void *data, size_t size) {
  const unsigned char *bytes = data;
  return size >= 2 && (bytes[0] & 0x8f) == 8 && (bytes[0] << 8 | bytes[1]) % 31 == 0;
}

/* Fills in the error only for lack of memory. */
static bool check_stream(const void *packed, DeflatedBlock block, Error *error) {
  void *room = malloc((size_t)block.room);
  size_t size;
  const bool sound = room ? gdal.ZLibInflate(packed, (size_t)block.size, room, (size_t)block.room,
                                             &size) != nullptr
                          : FAIL_NO_MEMORY(error);
  free(room);
  return sound;
}

static bool check_block(TiffFile *tiff, int64_t offset, DeflatedBlock block, Error *error) {
  error_format(error, GRAPHRUN_ERROR_FILE, "the block at byte %lld is damaged", (long long)offset);
  void *packed = allocate((size_t)block.size, error);
  const bool sound = packed && tiff_file_read(tiff, offset, packed, block.size) == block.size &&
                     check_stream(packed, block, error);
  free(packed);
  return sound;
}

/* Most such reads are one sound block. The rest may be a part of one, or only look like one. */
static bool check_tiff_read(TiffFile *tiff, int64_t offset, const void *data, int64_t size,
                            Error *error) {
  DeflatedBlock block = {size, tiff_file_usual_room(tiff)};
  if (block.room && check_stream(data, block, error)) return true;
  return !tiff_file_find_block(tiff, offset, &block) || check_block(tiff, offset, block, error);
}

bool deflated_check_read(int descriptor, int64_t offset, const void *data, size_t size,
                         Error *error) {
  TiffFile tiff;
  const bool sound = !tiff_file_start(&tiff, descriptor) ||
                     check_tiff_read(&tiff, offset, data, (int64_t)size, error);
  return tiff.cause ? FAIL(error, GRAPHRUN_ERROR_FILE, "%s", strerror(tiff.cause)) : sound;
}
