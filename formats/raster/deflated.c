#include "formats/raster/deflated.h"

#include <stdlib.h>
#include <string.h>

#include "formats/dense_source.h"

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

static bool is_native(const InputFile *file) {
  Error ignored;
  char order;
  return input_file_read(file, 0, &order, 1, &ignored) &&
         order == (MACHINE_IS_BIG_ENDIAN ? 'M' : 'I');
}

bool is_deflated_tiff(GDALDatasetH dataset) {
  return strcmp(gdal_driver_of(dataset), "GTiff") == 0 &&
         is_stored(dataset, "COMPRESSION", "DEFLATE");
}

bool deflated_open(Deflated *tiff, GDALDatasetH dataset, const char *path, Error *error) {
  *tiff = (Deflated){NULL};
  if (!is_deflated_tiff(dataset)) return true;
  if (!(tiff->file = input_file_open(path, error))) return false;
  GDALRasterBandH band = gdal.GetRasterBand(dataset, 1);
  const GDALDataType type = gdal.GetRasterDataType(band);
  gdal.GetBlockSize(band, &tiff->cols, &tiff->rows);
  tiff->interleaved = is_stored(dataset, "INTERLEAVE", "PIXEL");
  tiff->row_bytes = (int64_t)tiff->cols * gdal.GetDataTypeSizeBytes(type) *
                    (tiff->interleaved ? gdal.GetRasterCount(dataset) : 1);
  tiff->differences = is_stored(dataset, "PREDICTOR", "2") &&
                      (type == GDT_UInt16 || type == GDT_Int16) && tiff->cols % LANES == 0;
  /* An older GDAL may not mention a predictor that is there. */
  const bool plain =
      GDAL_VERSION_NUM >= GDAL_COMPUTE_VERSION(3, 6, 0) && is_stored(dataset, "PREDICTOR", NULL);
  tiff->decodes =
      is_native(tiff->file) && is_stored(band, "NBITS", NULL) && (tiff->differences || plain);
  return true;
}

static void add_up(Lanes *row, int count) {
  const Lanes zero = {0};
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
      (packed && block ? input_file_read(tiff->file, stored.offset, packed, stored.size, error)
                       : FAIL_NO_MEMORY(error)) &&
      ((gdal.ZLibInflate(packed, (size_t)stored.size, block, room, &size) &&
        (int64_t)size >= least) ||
       report_damage(tiff, stored, error));
  free(packed);
  return inflated;
}

static bool inflate_or_note(GdalCall *call, const Deflated *tiff, TiffBlock stored, void *block,
                            int64_t least) {
  Error error;
  const bool inflated = inflate_block(tiff, stored, block, least, &error);
  if (!inflated) gdal_note_failure(call, error.message);
  return inflated;
}

bool deflated_read(GdalCall *call, const Deflated *tiff, GDALRasterBandH band, int column, int row,
                   void *block) {
  const TiffBlock stored = gdal_tiff_block(band, column, row);
  if (stored.size <= 0) return gdal.ReadBlock(band, column, row, block) == CE_None;
  const int64_t needed =
      min64(tiff->rows, gdal.GetRasterBandYSize(band) - (int64_t)row * tiff->rows);
  if (!inflate_or_note(call, tiff, stored, block, needed * tiff->row_bytes)) return false;
  for (int64_t i = 0; tiff->differences && i < needed; i++)
    add_up((Lanes *)((char *)block + i * tiff->row_bytes), tiff->cols / LANES);
  return true;
}

bool deflated_check(GdalCall *call, const Deflated *tiff, TiffBlock stored) {
  if (stored.size <= 0) return true;
  void *block = malloc((size_t)(tiff->rows * tiff->row_bytes));
  const bool sound = inflate_or_note(call, tiff, stored, block, 1);
  free(block);
  return sound;
}
