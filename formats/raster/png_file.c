#include "formats/raster/png_file.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { MOST_CHANNELS = 4, BUFFER_SIZE = 64 << 10, FILTER_SUB = 1 };

struct PngFile {
  OutputFile *file;
  int64_t size, cols, column;
  int channels;
  uint8_t previous[MOST_CHANNELS];
  z_stream stream;
  uint8_t filtered[BUFFER_SIZE], packed[BUFFER_SIZE];
};

static bool append(PngFile *png, const void *data, int64_t size, Error *error) {
  png->size += size;
  return output_file_write(png->file, png->size - size, data, size, error);
}

static bool append_chunk(PngFile *png, const char *type, const void *data, uint32_t size,
                         Error *error) {
  const uint32_t length = htobe32(size);
  const uint32_t crc = htobe32((uint32_t)crc32(crc32(0, (const Bytef *)type, 4), data, size));
  return append(png, &length, 4, error) && append(png, type, 4, error) &&
         append(png, data, size, error) && append(png, &crc, 4, error);
}

static bool append_header(PngFile *png, int64_t rows, Error *error) {
  static const uint8_t colour_types[1 + MOST_CHANNELS] = {[1] = 0, 4, 2, 6};
  const struct __attribute__((packed)) {
    uint32_t width, height;
    uint8_t bits, colour_type, methods[3];
  } header = {htobe32((uint32_t)png->cols), htobe32((uint32_t)rows), 8,
              colour_types[png->channels]};
  return append(png, "\x89PNG\r\n\x1a\n", 8, error) &&
         append_chunk(png, "IHDR", &header, sizeof header, error);
}

PngFile *png_file_start(OutputFile *file, int64_t rows, int64_t cols, int channels, Error *error) {
  PngFile *png = allocate(sizeof *png, error);
  if (!png) return nullptr;
  png->file = file, png->cols = cols, png->channels = channels;
  if ((deflateInit(&png->stream, Z_BEST_SPEED) == Z_OK || FAIL_NO_MEMORY(error)) &&
      append_header(png, rows, error))
    return png;
  png_file_free(png);
  return nullptr;
}

static bool pack_filtered(PngFile *png, int flush, Error *error) {
  z_stream *stream = &png->stream;
  stream->next_in = png->filtered;
  do {
    stream->next_out = png->packed, stream->avail_out = BUFFER_SIZE;
    deflate(stream, flush);
    const uint32_t size = BUFFER_SIZE - stream->avail_out;
    if (size && !append_chunk(png, "IDAT", png->packed, size, error)) return false;
  } while (stream->avail_out == 0);
  return true;
}

/* Each pixel is stored as its difference from the one on its left. */
bool png_file_add(PngFile *png, const uint8_t *pixels, int64_t count, Error *error) {
  for (; count; count--) {
    if (png->stream.avail_in + 1 + MOST_CHANNELS > BUFFER_SIZE &&
        !pack_filtered(png, Z_NO_FLUSH, error))
      return false;
    if (png->column == 0) {
      png->filtered[png->stream.avail_in++] = FILTER_SUB;
      memset(png->previous, 0, sizeof png->previous);
    }
    for (int channel = 0; channel < png->channels; png->previous[channel++] = *pixels++)
      png->filtered[png->stream.avail_in++] = (uint8_t)(*pixels - png->previous[channel]);
    if (++png->column == png->cols) png->column = 0;
  }
  return true;
}

bool png_file_finish(PngFile *png, Error *error) {
  return pack_filtered(png, Z_FINISH, error) && append_chunk(png, "IEND", "", 0, error) &&
         output_file_finish(png->file, png->size, error);
}

void png_file_free(PngFile *png) {
  if (png) deflateEnd(&png->stream);
  free(png);
}
