#include "scheduler/index_map.h"

#include <string.h>

/* A map of any size, under construction. */
typedef struct Draft {
  int rank, space_rank;
  int64_t cells[MAX_RANK * (1 + MAX_RANK)];
} Draft;

static size_t row_bytes(const Maps *maps) {
  return (size_t)(1 + maps->space->rank) * sizeof(int64_t);
}

static void draft_start(const Maps *maps, Draft *draft, int rank) {
  draft->rank = rank;
  draft->space_rank = maps->space->rank;
  memset(draft->cells, 0, (size_t)rank * row_bytes(maps));
}

static int64_t *draft_row(Draft *draft, int axis) {
  return draft->cells + (ptrdiff_t)axis * (1 + draft->space_rank);
}

static void add_row(const Maps *maps, int64_t *sum, const int64_t *row, int64_t factor) {
  for (int i = 0; i <= maps->space->rank; i++) sum[i] += factor * row[i];
}

static const Map *draft_finish(Maps *maps, const Draft *draft) {
  const size_t size = offsetof(Draft, cells) + (size_t)draft->rank * row_bytes(maps);
  int *known = table_slot(maps->arena, &maps->known, draft, size);
  if (*known < 0) {
    *known = maps->count;
    const Map *map = arena_copy(maps->arena, draft, size);
    *ARENA_PUSH(maps->arena, maps->maps, maps->count) = map;
  }
  return maps->maps[*known];
}

const Map *map_of_space(Maps *maps, const Shape *shape) {
  Draft draft;
  draft_start(maps, &draft, shape->rank);
  for (int axis = shape->rank - 1, part = maps->space->rank - 1; axis >= 0; axis--) {
    int64_t step = 1;
    do {
      const int64_t size = maps->space->dims[part];
      draft_row(&draft, axis)[1 + part--] = size > 1 ? step : 0;
      step *= size;
    } while (step < shape->dims[axis]);
  }
  return draft_finish(maps, &draft);
}

const Map *map_broadcast(Maps *maps, const Map *map, const Shape *operand) {
  Draft draft;
  draft_start(maps, &draft, operand->rank);
  for (int axis = 0; axis < operand->rank; axis++)
    if (operand->dims[axis] != 1)
      add_row(maps, draft_row(&draft, axis), map_row(map, axis + map->rank - operand->rank), 1);
  return draft_finish(maps, &draft);
}

const Map *map_through_view(Maps *maps, const Map *map, const ViewAxis *view, int rank) {
  Draft draft;
  draft_start(maps, &draft, rank);
  for (int axis = 0; axis < rank; axis++) {
    draft_row(&draft, axis)[0] = view[axis].start;
    if (view[axis].step)
      add_row(maps, draft_row(&draft, axis), map_row(map, (int)view[axis].axis), view[axis].step);
  }
  return draft_finish(maps, &draft);
}

const Map *map_shifted(Maps *maps, const Map *map, int axis, int64_t by) {
  if (by == 0) return map;
  Draft draft;
  draft_start(maps, &draft, map->rank);
  memcpy(draft.cells, map->cells, (size_t)map->rank * row_bytes(maps));
  draft_row(&draft, axis)[0] += by;
  return draft_finish(maps, &draft);
}

const Map *map_flatten(Maps *maps, const Map *map, const Shape *shape) {
  Draft draft;
  draft_start(maps, &draft, 1);
  int64_t steps[MAX_RANK];
  strides_in_c_order(shape, 1, steps);
  for (int axis = 0; axis < shape->rank; axis++)
    add_row(maps, draft.cells, map_row(map, axis), steps[axis]);
  return draft_finish(maps, &draft);
}

static void row_reach(const int64_t *row, const Shape *space, int64_t *low, int64_t *high) {
  *low = *high = row[0];
  for (int axis = 0; axis < space->rank; axis++)
    *(row[1 + axis] < 0 ? low : high) += row[1 + axis] * (space->dims[axis] - 1);
}

void map_reach(const Map *map, int axis, const Shape *space, int64_t *low, int64_t *high) {
  row_reach(map_row(map, axis), space, low, high);
}

/* An axis that runs through `size` a whole number of times is two axes: one within, one across. */
static Split find_split(const Shape *space, const int64_t *within, int64_t size) {
  for (int axis = 0; axis < space->rank; axis++) {
    const int64_t step = abs64(within[1 + axis]);
    if (step && size % step == 0 && space->dims[axis] > size / step &&
        space->dims[axis] % (size / step) == 0)
      return (Split){axis, size / step};
  }
  return (Split){NO_AXIS};
}

const Map *map_unflatten(Maps *maps, const Map *flat, const Shape *shape, Split *split) {
  Draft draft;
  draft_start(maps, &draft, shape->rank);
  int64_t rest[1 + MAX_RANK];
  memcpy(rest, flat->cells, row_bytes(maps));
  for (int axis = shape->rank - 1; axis >= 0; axis--) {
    /* Dividing term by term divides the sum, so long as the remainders never carry. */
    int64_t *within = draft_row(&draft, axis), low, high;
    const int64_t size = shape->dims[axis];
    for (int i = 0; i <= maps->space->rank; i++) within[i] = rest[i] % size, rest[i] /= size;
    row_reach(within, maps->space, &low, &high);
    if (low < 0 || high >= size) {
      *split = find_split(maps->space, within, size);
      return nullptr;
    }
  }
  return draft_finish(maps, &draft);
}
