/* Georeferencing: where on the ground a raster's pixels lie. Positions in a raster count pixels
 * from its top left corner, so the first pixel's centre is (0.5, 0.5). */
#pragma once

#include "core/arena.h"

enum { GRID_X, GRID_Y, GRID_AXES }; /* in a raster: the column and the row */

/* Takes a position p to origin + p[GRID_X] * steps[GRID_X] + p[GRID_Y] * steps[GRID_Y]. */
typedef struct Affine {
  double origin[GRID_AXES], steps[GRID_AXES][GRID_AXES];
} Affine;

typedef struct ControlPoint {
  double pixel[GRID_AXES], ground[3];
} ControlPoint;

/* Control points if it has any, and otherwise a transform. */
typedef struct Grid {
  Affine transform; /* from the raster to the ground */
  const ControlPoint *points;
  int point_count;
  const char *crs;                                /* as WKT; empty if it is not known */
  bool (*same_crs)(const char *a, const char *b); /* one system has many spellings */
} Grid;

/* An unknown system counts as the same as any. */
bool grid_same_crs(const Grid *a, const Grid *b);
/* Finds what takes positions in one raster to the same ground in another; false if nothing does. */
bool grid_relate(const Grid *from, const Grid *to, Affine *map);
/* The grid of a raster whose positions `map` takes to those of `grid`. */
const Grid *grid_derive(Arena *arena, const Grid *grid, const Affine *map);
