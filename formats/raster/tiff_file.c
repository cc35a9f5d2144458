#include "formats/raster/tiff_file.h"

#include <errno.h>
#include <unistd.h>

#include "core/arithmetic.h"
#include "formats/raster/tiff_codes.h"

/* ---- Numbers --------------------------------------------------------------------------------- */

int64_t tiff_file_read(TiffFile *tiff, int64_t offset, void *data, int64_t size) {
  int64_t done = 0;
  while (done < size) {
    const ssize_t count =
        pread(tiff->descriptor, (char *)data + done, (size_t)(size - done), offset + done);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) tiff->cause = errno;
    if (count <= 0) break;
    done += count;
  }
  return done;
}

static bool holds(const TiffFile *tiff, int64_t offset, int width) {
  return offset >= tiff->held_start && offset + width <= tiff->held_start + tiff->held_size;
}

/* -1 beyond the end of the file, and for a number so large that sums of it could overflow. */
static int64_t number_at(TiffFile *tiff, int64_t offset, int width) {
  if (offset >= 0 && !holds(tiff, offset, width)) {
    tiff->held_start = offset;
    tiff->held_size = tiff_file_read(tiff, offset, tiff->held, sizeof tiff->held);
  }
  if (!holds(tiff, offset, width)) return -1;
  const unsigned char *bytes = tiff->held + (offset - tiff->held_start);
  uint64_t number = 0;
  for (int i = 0; i < width; i++)
    number = number << 8 | bytes[tiff->big_endian ? i : width - 1 - i];
  return number >> 56 ? -1 : (int64_t)number;
}

bool tiff_file_start(TiffFile *tiff, int descriptor) {
  *tiff = (TiffFile){descriptor};
  const int64_t order = number_at(tiff, 0, 2);
  tiff->big_endian = order == 'M' * 0x101;
  const int64_t version = number_at(tiff, 2, 2);
  tiff->word = version == BIGTIFF_VERSION ? 8 : 4;
  return (tiff->big_endian || order == 'I' * 0x101) &&
         (version == TIFF_VERSION || version == BIGTIFF_VERSION);
}

/* ---- Directories ----------------------------------------------------------------------------- */

typedef struct Directory {
  TiffFile *tiff;
  int64_t entries, end;
} Directory;

typedef struct Field {
  int64_t offset, count;
  int width;
} Field;

static int entry_size(const TiffFile *tiff) {
  return 4 + 2 * tiff->word;
}

static Directory directory_at(TiffFile *tiff, int64_t offset) {
  const int width = tiff->word == 8 ? 8 : 2;
  const int64_t count = clamp64(number_at(tiff, offset, width), 0, UINT16_MAX);
  return (Directory){tiff, offset + width, offset + width + count * entry_size(tiff)};
}

/* An entry is a tag, a type, a count, and the values if they fit a word, or else their offset. */
static Field field_of(Directory directory, int tag) {
  TiffFile *tiff = directory.tiff;
  for (int64_t entry = directory.entries; entry < directory.end; entry += entry_size(tiff)) {
    const int64_t found = number_at(tiff, entry, 2);
    if (found < 0) break; /* a damaged count runs past the end of the file */
    if (found != tag) continue;
    Field field = {entry + 4 + tiff->word, number_at(tiff, entry + 4, tiff->word),
                   tiff_type_width(number_at(tiff, entry + 2, 2))};
    if (field.count * field.width > tiff->word)
      field.offset = number_at(tiff, field.offset, tiff->word);
    return field;
  }
  return (Field){};
}

static int64_t element_of(TiffFile *tiff, Field field, int64_t index) {
  return index < field.count ? number_at(tiff, field.offset + index * field.width, field.width)
                             : -1;
}

static int64_t value_or(Directory directory, int tag, int64_t absent) {
  const int64_t value = element_of(directory.tiff, field_of(directory, tag), 0);
  return value > 0 ? min64(value, INT32_MAX) : absent;
}

static int64_t room_of(Directory directory) {
  const int64_t compression = value_or(directory, TAG_COMPRESSION, 0);
  if (compression != COMPRESSION_DEFLATE && compression != COMPRESSION_OLD_DEFLATE) return 0;
  const int64_t strip_rows = min64(value_or(directory, TAG_ROWS_PER_STRIP, INT32_MAX),
                                   value_or(directory, TAG_IMAGE_LENGTH, 0));
  const Wide rows = value_or(directory, TAG_TILE_LENGTH, strip_rows);
  const Wide cols = value_or(directory, TAG_TILE_WIDTH, value_or(directory, TAG_IMAGE_WIDTH, 0));
  const bool interleaved = value_or(directory, TAG_PLANAR_CONFIGURATION, 1) == 1;
  const Wide bits = value_or(directory, TAG_BITS_PER_SAMPLE, 1) *
                    (interleaved ? value_or(directory, TAG_SAMPLES_PER_PIXEL, 1) : 1);
  const Wide room = rows * ((cols * bits + 7) / 8);
  return room < INT64_MAX ? (int64_t)room : INT64_MAX;
}

static int64_t first_directory(TiffFile *tiff) {
  return number_at(tiff, tiff->word, tiff->word);
}

int64_t tiff_file_usual_room(TiffFile *tiff) {
  return room_of(directory_at(tiff, first_directory(tiff)));
}

/* ---- Searching ------------------------------------------------------------------------------- */

static bool find_in_directory(Directory directory, int64_t offset, DeflatedBlock *block) {
  if (!(block->room = room_of(directory))) return false;
  const bool tiled = field_of(directory, TAG_TILE_OFFSETS).count > 0;
  const Field offsets = field_of(directory, tiled ? TAG_TILE_OFFSETS : TAG_STRIP_OFFSETS);
  const Field sizes = field_of(directory, tiled ? TAG_TILE_BYTE_COUNTS : TAG_STRIP_BYTE_COUNTS);
  int64_t index = 0, start;
  while ((start = element_of(directory.tiff, offsets, index)) >= 0 && start != offset) index++;
  return start == offset && (block->size = element_of(directory.tiff, sizes, index)) > 0;
}

/* A chain that loops comes back to a mark, which is moved ever more seldom. */
static bool find_in_chain(TiffFile *tiff, int64_t at, int64_t offset, DeflatedBlock *block) {
  for (int64_t steps = 1, mark = 0; at > 0 && at != mark; steps++) {
    const Directory directory = directory_at(tiff, at);
    if (find_in_directory(directory, offset, block)) return true;
    if ((steps & (steps - 1)) == 0) mark = at;
    at = number_at(tiff, directory.end, tiff->word);
  }
  return false;
}

/* Like GDAL, it heeds only the first directory's children. */
bool tiff_file_find_block(TiffFile *tiff, int64_t offset, DeflatedBlock *block) {
  int64_t chain = first_directory(tiff);
  const Field children = field_of(directory_at(tiff, chain), TAG_SUB_DIRECTORIES);
  for (int64_t child = 0; chain > 0; chain = element_of(tiff, children, child++))
    if (find_in_chain(tiff, chain, offset, block)) return true;
  return false;
}
