/* The two arrays that say where a TIFF's tiles are, in a TIFF that GDAL has just made in memory. */
#pragma once

#include <stdint.h>

typedef struct TiffArray {
  char *at;
  int width; /* of a number, in bytes */
} TiffArray;

typedef struct TiffIndex {
  TiffArray offsets, sizes;
} TiffIndex;

/* The TIFF has this machine's byte order. False if it has no tiles. */
bool tiff_index_find(char *tiff, TiffIndex *index);

int64_t tiff_array_get(TiffArray array, int64_t index);
/* False if the number does not fit. */
bool tiff_array_set(TiffArray array, int64_t index, int64_t number);
