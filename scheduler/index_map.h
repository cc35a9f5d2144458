/* Pushing a stage's iteration space down through broadcasts, views and reshapes. */
#pragma once

#include "graph/stage.h"

/* Makes the maps of one space. Equal maps are one object, so pointers to them may be compared. */
typedef struct Maps {
  Arena *arena;
  const Shape *space;
  Table known;
  const Map **maps;
  int count;
} Maps;

/* A request to split an axis of the space in two, the inner one of this size. */
typedef struct Split {
  int axis;
  int64_t inner;
} Split;

/* From a space that splits the axes of `shape`, back to that shape. */
const Map *map_of_space(Maps *maps, const Shape *shape);
/* To an operand that broadcasts to the map's target. */
const Map *map_broadcast(Maps *maps, const Map *map, const Shape *operand);
const Map *map_through_view(Maps *maps, const Map *map, const ViewAxis *view, int rank);
const Map *map_shifted(Maps *maps, const Map *map, int axis, int64_t by);

/* To the position in C order: a map of rank 1. */
const Map *map_flatten(Maps *maps, const Map *map, const Shape *shape);
/* The reverse, or null if that is not affine. Then `split` says how the space could be split to
 * make it so, or has NO_AXIS. */
const Map *map_unflatten(Maps *maps, const Map *flat, const Shape *shape, Split *split);

/* The lowest and highest index that the map reaches on an axis, over the whole space. */
void map_reach(const Map *map, int axis, const Shape *space, int64_t *low, int64_t *high);
