/* Bytes in a file that stand for part of a zip entry, or all of it. */
#pragma once

#include <stdint.h>

typedef struct Piece {
  int64_t offset, stored_size; /* in the file */
  int64_t size;                /* once inflated */
  uint32_t crc;                /* likewise */
} Piece;
