#include "formats/raster/mosaic.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "core/window.h"
#include "formats/raster/deflated.h"

typedef struct Tessera {
  struct Tessera *next;
  Mosaic *source;
  Patch to, from;
} Tessera;

typedef struct Block {
  TiffBlock stored;
  atomic_bool taken;
} Block;

struct Mosaic {
  Tessera *tesserae; /* of a VRT; the rest is of a TIFF, and filled in when it is first read */
  const char *path;
  pthread_mutex_t lock;
  Deflated tiff; /* without its file, since a VRT may have thousands */
  int across, down, planes;
  Block *blocks;
};

Mosaic *mosaic_create(const char *tiff_path, Error *error) {
  Mosaic *mosaic = allocate(sizeof *mosaic, error);
  if (mosaic) *mosaic = (Mosaic){.path = tiff_path, .lock = PTHREAD_MUTEX_INITIALIZER};
  return mosaic;
}

void mosaic_free(Mosaic *mosaic) {
  if (!mosaic) return;
  for (Tessera *tessera = mosaic->tesserae, *next; tessera; tessera = next) {
    next = tessera->next;
    free(tessera);
  }
  free(mosaic->blocks);
  free(mosaic);
}

bool mosaic_add(Mosaic *vrt, Patch to, Mosaic *source, Patch from, Error *error) {
  Tessera *tessera = allocate(sizeof *tessera, error);
  if (!tessera) return false;
  *tessera = (Tessera){vrt->tesserae, source, to, from};
  vrt->tesserae = tessera;
  return true;
}

/* ---- A TIFF ---------------------------------------------------------------------------------- */

static bool list_blocks(Mosaic *mosaic, GDALDatasetH dataset, Error *error) {
  Deflated *tiff = &mosaic->tiff;
  const bool opened = deflated_open(tiff, dataset, mosaic->path, error);
  input_file_close(tiff->file);
  if (!opened || !tiff->file) return opened;
  mosaic->across = (int)divide_up(gdal.GetRasterXSize(dataset), tiff->cols);
  mosaic->down = (int)divide_up(gdal.GetRasterYSize(dataset), tiff->rows);
  const int planes = tiff->interleaved ? 1 : gdal.GetRasterCount(dataset);
  const Wide bytes = (Wide)planes * mosaic->down * mosaic->across * sizeof(Block);
  Block *block = mosaic->blocks =
      allocate(bytes < PTRDIFF_MAX ? (size_t)bytes : PTRDIFF_MAX, error);
  if (!block) return false;
  for (mosaic->planes = 0; mosaic->planes < planes; mosaic->planes++)
    for (int row = 0; row < mosaic->down; row++)
      for (int column = 0; column < mosaic->across; column++)
        block++->stored =
            gdal_tiff_block(gdal.GetRasterBand(dataset, mosaic->planes + 1), column, row);
  return true;
}

static bool know_blocks(GdalCall *call, Mosaic *mosaic, Error *error) {
  pthread_mutex_lock(&mosaic->lock);
  GDALDatasetH dataset = mosaic->blocks ? NULL : gdal_open(call, mosaic->path, mosaic->path, error);
  const bool known = dataset ? list_blocks(mosaic, dataset, error) : mosaic->blocks != NULL;
  if (dataset) gdal.Close(dataset);
  pthread_mutex_unlock(&mosaic->lock);
  return known;
}

static Range blocks_along(double start, double length, int block_size, int count) {
  if (length == 0) return (Range){0, count, 1};
  return (Range){(int64_t)fmin(fmax(floor(start / block_size), 0), count),
                 (int64_t)fmin(fmax(ceil((start + length) / block_size), 0), count), 1};
}

static bool check_plane(GdalCall *call, const Mosaic *mosaic, Deflated *tiff, int64_t plane,
                        Patch patch, Error *error) {
  const Range rows = blocks_along(patch.y, patch.height, tiff->rows, mosaic->down);
  const Range columns = blocks_along(patch.x, patch.width, tiff->cols, mosaic->across);
  for (int64_t row = rows.start; row < rows.end; row++)
    for (int64_t column = columns.start; column < columns.end; column++) {
      Block *block = &mosaic->blocks[(plane * mosaic->down + row) * mosaic->across + column];
      if (block->taken || atomic_exchange(&block->taken, true)) continue;
      if (!tiff->file && !(tiff->file = input_file_open(mosaic->path, error))) return false;
      if (!deflated_check(call, tiff, block->stored))
        return FAIL(error, GRAPHRUN_ERROR_FILE, "%s: %s", mosaic->path, call->failure);
    }
  return true;
}

static bool check_tiff(GdalCall *call, Mosaic *mosaic, Patch patch, Error *error) {
  if (!know_blocks(call, mosaic, error)) return false;
  Deflated tiff = mosaic->tiff;
  tiff.file = NULL;
  bool sound = true;
  for (int plane = 0; sound && plane < mosaic->planes; plane++)
    if (mosaic->planes == 1 || patch.band == 0 || patch.band == plane + 1)
      sound = check_plane(call, mosaic, &tiff, plane, patch, error);
  input_file_close(tiff.file);
  return sound;
}

/* ---- A VRT ----------------------------------------------------------------------------------- */

/* Narrows a stretch of a VRT to the part `to`, and restates it in the terms of `from`. */
static bool follow(double *start, double *length, double to, double to_length, double from,
                   double from_length) {
  const double first = fmax(*start, to), end = fmin(*start + *length, to + to_length);
  *start = from + (first - to) * from_length / to_length;
  *length = (end - first) * from_length / to_length;
  return end > first;
}

/* False if the tessera has no share in the patch. */
static bool trace_back(const Tessera *tessera, Patch *patch) {
  const Patch to = tessera->to, from = tessera->from;
  if (patch->band && to.band && patch->band != to.band) return false;
  if (patch->width == 0 || to.width == 0 || from.width == 0) {
    *patch = from;
    return true;
  }
  patch->band = from.band;
  return follow(&patch->x, &patch->width, to.x, to.width, from.x, from.width) &&
         follow(&patch->y, &patch->height, to.y, to.height, from.y, from.height);
}

bool mosaic_check(GdalCall *call, Mosaic *mosaic, Patch patch, Error *error) {
  if (mosaic->path) return check_tiff(call, mosaic, patch, error);
  for (const Tessera *tessera = mosaic->tesserae; tessera; tessera = tessera->next) {
    Patch behind = patch;
    if (trace_back(tessera, &behind) && !mosaic_check(call, tessera->source, behind, error))
      return false;
  }
  return true;
}
