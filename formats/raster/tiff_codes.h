/* The numbers by which a TIFF names things. */
#pragma once

#include <stdint.h>

enum { TIFF_VERSION = 42, BIGTIFF_VERSION = 43 };
enum { COMPRESSION_DEFLATE = 8, COMPRESSION_OLD_DEFLATE = 32946 };

enum {
  TAG_IMAGE_WIDTH = 256,
  TAG_IMAGE_LENGTH = 257,
  TAG_BITS_PER_SAMPLE = 258,
  TAG_COMPRESSION = 259,
  TAG_STRIP_OFFSETS = 273,
  TAG_SAMPLES_PER_PIXEL = 277,
  TAG_ROWS_PER_STRIP = 278,
  TAG_STRIP_BYTE_COUNTS = 279,
  TAG_PLANAR_CONFIGURATION = 284,
  TAG_TILE_WIDTH = 322,
  TAG_TILE_LENGTH = 323,
  TAG_TILE_OFFSETS = 324,
  TAG_TILE_BYTE_COUNTS = 325,
  TAG_SUB_DIRECTORIES = 330
};

/* In bytes, for the types that sizes and offsets have. */
static inline int tiff_type_width(int64_t type) {
  enum { SHORT = 3, LONG = 4, DIRECTORY = 13 };
  return type == SHORT ? 2 : type == LONG || type == DIRECTORY ? 4 : 8;
}
