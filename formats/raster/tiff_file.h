/* Finds the Deflate blocks of a TIFF on disk, in any directory: pages, masks and overviews. */
#pragma once

#include <stdint.h>

typedef struct TiffFile {
  int descriptor;
  int cause; /* errno of a read that failed, or 0 */
  bool big_endian;
  int word; /* the bytes in an offset */
  int64_t held_start, held_size;
  unsigned char held[2048];
} TiffFile;

/* False unless the file is a TIFF. */
bool tiff_file_start(TiffFile *tiff, int descriptor);
/* Gives how many bytes there were. */
int64_t tiff_file_read(TiffFile *tiff, int64_t offset, void *data, int64_t size);

typedef struct DeflatedBlock {
  int64_t size, room; /* as stored, and the most that it inflates to */
} DeflatedBlock;

/* The room of a block of the first directory; 0 unless that is under Deflate. */
int64_t tiff_file_usual_room(TiffFile *tiff);
/* False unless a Deflate block starts at that offset. It may read through the whole index. */
bool tiff_file_find_block(TiffFile *tiff, int64_t offset, DeflatedBlock *block);
