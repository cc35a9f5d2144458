/* The bytes of a PNG of 8-bit pixels, written as they come. GDAL could encode one only from a file
 * of bare data, and reports no failure to read such a file. */
#pragma once

#include "formats/output_file.h"

typedef struct PngFile PngFile;

/* The channels are grey, grey and alpha, RGB or RGBA. Null on failure. */
PngFile *png_file_start(OutputFile *file, int64_t rows, int64_t cols, int channels, Error *error);
/* Adds the next pixels, row after row. */
bool png_file_add(PngFile *png, const uint8_t *pixels, int64_t count, Error *error);
/* Finishes the output file too. */
bool png_file_finish(PngFile *png, Error *error);
void png_file_free(PngFile *png);
