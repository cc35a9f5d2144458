/* What a dataset of GDAL's holds, in our terms. */
#pragma once

#include "core/grid.h"
#include "core/shape.h"
#include "formats/raster/gdal_library.h"

typedef struct Description {
  Dtype dtype;
  Shape shape;        /* (rows, cols), or (bands, rows, cols) */
  const char *nodata; /* if every band has this one, else null */
  bool masked;        /* it has invalid elements that `nodata` does not mark */
  const Grid *grid;   /* or null */
} Description;

/* Both fail through the arena. */
Description describe_raster(Arena *arena, GDALDatasetH dataset, const char *path);
/* Null if the band has none. */
const char *describe_nodata(Arena *arena, GDALRasterBandH band);

/* The rasters in a file that holds several, as netCDF does. */
typedef struct Subdatasets {
  const char **names; /* ours */
  const char **gdal_names;
  int count;
} Subdatasets;

Subdatasets describe_subdatasets(Arena *arena, GDALDatasetH dataset);

/* Gives a new dataset its place on the ground. */
void apply_grid(GDALDatasetH dataset, const Grid *grid);
