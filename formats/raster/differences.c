#include "formats/raster/differences.h"

#include <stdlib.h>
#include <string.h>

#include "formats/dense_source.h"

enum { LANES = 8 };
typedef uint16_t Lanes
    __attribute__((vector_size(LANES * sizeof(uint16_t)), aligned(2), may_alias));

static bool is_stored(GDALMajorObjectH object, const char *item, const char *value) {
  const char *found = gdal.GetMetadataItem(object, item, "IMAGE_STRUCTURE");
  return found && value ? strcmp(found, value) == 0 : found == value;
}

InputFile *differences_open(GDALDatasetH dataset) {
  GDALRasterBandH band = gdal.GetRasterBand(dataset, 1);
  const GDALDataType type = gdal.GetRasterDataType(band);
  int cols, rows;
  gdal.GetBlockSize(band, &cols, &rows);
  if (strcmp(gdal_driver_of(dataset), "GTiff") != 0 || (type != GDT_UInt16 && type != GDT_Int16) ||
      cols % LANES || !is_stored(dataset, "COMPRESSION", "DEFLATE") ||
      !is_stored(dataset, "PREDICTOR", "2") || !is_stored(band, "NBITS", NULL))
    return NULL;
  Error ignored;
  char order[2];
  InputFile *file = input_file_open(gdal.GetDescription(dataset), &ignored);
  if (file && input_file_read(file, 0, order, sizeof order, &ignored) &&
      *order == (MACHINE_IS_BIG_ENDIAN ? 'M' : 'I'))
    return file;
  input_file_close(file);
  return NULL;
}

#ifdef __clang__
#define SHUFFLE __builtin_shufflevector
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (Lanes){__VA_ARGS__})
#endif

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
static int64_t inflate_block(const InputFile *file, TiffBlock stored, void *block, int64_t room) {
  void *packed = stored.size <= file->size ? malloc((size_t)stored.size) : NULL;
  size_t size = 0;
  Error ignored;
  if (!packed || !input_file_read(file, stored.offset, packed, stored.size, &ignored) ||
      !gdal.ZLibInflate(packed, (size_t)stored.size, block, (size_t)room, &size))
    size = 0;
  free(packed);
  return (int64_t)size;
}

bool differences_read(GdalCall *call, const InputFile *file, GDALRasterBandH band, int column,
                      int row, uint16_t *block) {
  const TiffBlock stored = gdal_tiff_block(band, column, row);
  if (stored.size <= 0) return gdal.ReadBlock(band, column, row, block) == CE_None;
  int cols, rows;
  gdal.GetBlockSize(band, &cols, &rows);
  const int64_t row_bytes = cols * (int64_t)sizeof *block;
  const int64_t needed = min64(rows, gdal.GetRasterBandYSize(band) - (int64_t)row * rows);
  if (inflate_block(file, stored, block, rows * row_bytes) < needed * row_bytes) {
    Label message;
    snprintf(message.text, sizeof message.text, "the block at row %d, column %d is damaged",
             row * rows, column * cols);
    gdal_note_failure(call, message.text);
    return false;
  }
  for (int64_t i = 0; i < needed; i++) add_up((Lanes *)(block + i * cols), cols / LANES);
  return true;
}
