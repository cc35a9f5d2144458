#include "formats/raster/tiff_index.h"

#include <string.h>

#include "formats/raster/tiff_codes.h"

/* Where a narrower number lies within an int64_t. */
static int low_bytes(int width) {
  return __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? (int)sizeof(int64_t) - width : 0;
}

static int64_t number_at(const char *at, int width) {
  int64_t number = 0;
  memcpy((char *)&number + low_bytes(width), at, (size_t)width);
  return number;
}

int64_t tiff_array_get(TiffArray array, int64_t index) {
  return number_at(array.at + index * array.width, array.width);
}

bool tiff_array_set(TiffArray array, int64_t index, int64_t number) {
  memcpy(array.at + index * array.width, (char *)&number + low_bytes(array.width),
         (size_t)array.width);
  return tiff_array_get(array, index) == number;
}

/* An entry is a tag, a type, a count, and the array itself if it fits a word, or else its offset.
 */
static TiffArray array_of_entry(char *tiff, char *entry, int word) {
  const int64_t type = number_at(entry + 2, 2), count = number_at(entry + 4, word);
  const int width = tiff_type_width(type);
  char *value = entry + 4 + word;
  return (TiffArray){count * width <= word ? value : tiff + number_at(value, word), width};
}

bool tiff_index_find(char *tiff, TiffIndex *index) {
  const bool big = number_at(tiff + 2, 2) == BIGTIFF_VERSION;
  const int word = big ? 8 : 4, count_width = big ? 8 : 2;
  char *directory = tiff + number_at(tiff + word, word), *entry = directory + count_width;
  *index = (TiffIndex){};
  for (int64_t left = number_at(directory, count_width); left > 0; left--, entry += 4 + 2 * word) {
    if (number_at(entry, 2) == TAG_TILE_OFFSETS) index->offsets = array_of_entry(tiff, entry, word);
    if (number_at(entry, 2) == TAG_TILE_BYTE_COUNTS)
      index->sizes = array_of_entry(tiff, entry, word);
  }
  return index->offsets.at && index->sizes.at;
}
