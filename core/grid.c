#include "core/grid.h"

#include <math.h>
#include <string.h>

static void apply(const Affine *map, const double *from, double *to) {
  for (int i = 0; i < GRID_AXES; i++)
    to[i] = map->origin[i] + from[GRID_X] * map->steps[GRID_X][i] +
            from[GRID_Y] * map->steps[GRID_Y][i];
}

static Affine compose(const Affine *first, const Affine *then) {
  Affine both, linear = *then;
  linear.origin[GRID_X] = linear.origin[GRID_Y] = 0;
  apply(then, first->origin, both.origin);
  for (int i = 0; i < GRID_AXES; i++) apply(&linear, first->steps[i], both.steps[i]);
  return both;
}

static bool invert(const Affine *map, Affine *inverse) {
  const double a = map->steps[0][0], b = map->steps[0][1];
  const double c = map->steps[1][0], d = map->steps[1][1], area = a * d - b * c;
  const Affine linear = {{0, 0}, {{d / area, -b / area}, {-c / area, a / area}}};
  *inverse = linear;
  apply(&linear, (double[]){-map->origin[GRID_X], -map->origin[GRID_Y]}, inverse->origin);
  return isnormal(area);
}

bool grid_same_crs(const Grid *a, const Grid *b) {
  return !*a->crs || !*b->crs || strcmp(a->crs, b->crs) == 0 || a->same_crs(a->crs, b->crs);
}

/* The same points on the ground, at positions that differ by one shift. */
static bool relate_points(const Grid *from, const Grid *to, Affine *map) {
  const double tolerance = 1e-6;
  *map = (Affine){{0, 0}, {{1, 0}, {0, 1}}};
  for (int i = 0; i < from->point_count; i++)
    for (int axis = 0; axis < GRID_AXES; axis++) {
      const ControlPoint *a = &from->points[i], *b = &to->points[i];
      const double shift = b->pixel[axis] - a->pixel[axis];
      if (i == 0) map->origin[axis] = shift;
      if (fabs(shift - map->origin[axis]) > tolerance ||
          fabs(b->ground[axis] - a->ground[axis]) > tolerance)
        return false;
    }
  return true;
}

bool grid_relate(const Grid *from, const Grid *to, Affine *map) {
  if (from->point_count != to->point_count || !grid_same_crs(from, to)) return false;
  if (from->point_count) return relate_points(from, to, map);
  Affine to_raster;
  if (!invert(&to->transform, &to_raster)) return false;
  *map = compose(&from->transform, &to_raster);
  return true;
}

const Grid *grid_derive(Arena *arena, const Grid *grid, const Affine *map) {
  Grid *derived = arena_copy(arena, grid, sizeof *grid);
  ControlPoint *points = ARENA_NEW(arena, ControlPoint, grid->point_count);
  Affine back;
  invert(map, &back);
  for (int i = 0; i < grid->point_count; i++) {
    points[i] = grid->points[i];
    apply(&back, grid->points[i].pixel, points[i].pixel);
  }
  derived->points = points;
  derived->transform = compose(map, &grid->transform);
  return derived;
}
