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

Deflated deflated_open(GDALDatasetH dataset) {
  Deflated tiff = {NULL};
  if (strcmp(gdal_driver_of(dataset), "GTiff") != 0 ||
      !is_stored(dataset, "COMPRESSION", "DEFLATE"))
    return tiff;
  Error ignored;
  GDALRasterBandH band = gdal.GetRasterBand(dataset, 1);
  const GDALDataType type = gdal.GetRasterDataType(band);
  tiff.file = input_file_open(gdal.GetDescription(dataset), &ignored);
  gdal.GetBlockSize(band, &tiff.cols, &tiff.rows);
  tiff.interleaved = is_stored(dataset, "INTERLEAVE", "PIXEL");
  tiff.row_bytes = (int64_t)tiff.cols * gdal.GetDataTypeSizeBytes(type) *
                   (tiff.interleaved ? gdal.GetRasterCount(dataset) : 1);
  tiff.differences = is_stored(dataset, "PREDICTOR", "2") &&
                     (type == GDT_UInt16 || type == GDT_Int16) && tiff.cols % LANES == 0;
  /* An older GDAL may not mention a predictor that is there. */
  const bool plain =
      GDAL_VERSION_NUM >= GDAL_COMPUTE_VERSION(3, 6, 0) && is_stored(dataset, "PREDICTOR", NULL);
  tiff.decodes = tiff.file && is_native(tiff.file) && is_stored(band, "NBITS", NULL) &&
                 (tiff.differences || plain);
  return tiff;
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

/* Gives the size, or 0. */
static int64_t inflate_block(const Deflated *tiff, TiffBlock stored, void *block) {
  void *packed = stored.size <= tiff->file->size ? malloc((size_t)stored.size) : NULL;
  size_t size = 0;
  Error ignored;
  if (!packed || !input_file_read(tiff->file, stored.offset, packed, stored.size, &ignored) ||
      !gdal.ZLibInflate(packed, (size_t)stored.size, block, (size_t)(tiff->rows * tiff->row_bytes),
                        &size))
    size = 0;
  free(packed);
  return (int64_t)size;
}

static bool report_damage(GdalCall *call, const Deflated *tiff, int column, int row) {
  Label message;
  snprintf(message.text, sizeof message.text, "the block at row %d, column %d is damaged",
           row * tiff->rows, column * tiff->cols);
  gdal_note_failure(call, message.text);
  return false;
}

bool deflated_read(GdalCall *call, const Deflated *tiff, GDALRasterBandH band, int column, int row,
                   void *block) {
  const TiffBlock stored = gdal_tiff_block(band, column, row);
  if (stored.size <= 0) return gdal.ReadBlock(band, column, row, block) == CE_None;
  const int64_t needed =
      min64(tiff->rows, gdal.GetRasterBandYSize(band) - (int64_t)row * tiff->rows);
  if (inflate_block(tiff, stored, block) < needed * tiff->row_bytes)
    return report_damage(call, tiff, column, row);
  for (int64_t i = 0; tiff->differences && i < needed; i++)
    add_up((Lanes *)((char *)block + i * tiff->row_bytes), tiff->cols / LANES);
  return true;
}

bool deflated_check(GdalCall *call, const Deflated *tiff, GDALRasterBandH band, int column,
                    int row) {
  const TiffBlock stored = gdal_tiff_block(band, column, row);
  if (stored.size <= 0) return true;
  void *block = malloc((size_t)(tiff->rows * tiff->row_bytes));
  if (!block) gdal_note_failure(call, "out of memory");
  const bool sound =
      block && (inflate_block(tiff, stored, block) > 0 || report_damage(call, tiff, column, row));
  free(block);
  return sound;
}
