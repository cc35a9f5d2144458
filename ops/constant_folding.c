/* Elements are worked out on demand, by the primitives' own loops, and on a stack of their own: a
 * chain may be a million values long. */
#include "ops/constant_folding.h"

#include "ops/expansion.h"
#include "ops/loops.h"

static void index_of(const Shape *shape, int64_t position, int64_t *index) {
  for (int axis = shape->rank - 1; axis >= 0; axis--) {
    index[axis] = position % shape->dims[axis];
    position /= shape->dims[axis];
  }
}

static void postpone(Folder *folder, Spot spot) {
  if (folder->pending_count == folder->pending_room)
    ARENA_PUSH(folder->program->arena, folder->pending, folder->pending_room)->value = NO_VALUE;
  folder->pending[folder->pending_count++] = spot;
}

/* One that is not known yet is postponed, and reads as 0 meanwhile. */
static Scalar element_at(Folder *folder, Spot spot) {
  const Value *value = value_of(folder->program, (ValueId)spot.value);
  if (value->kind == VALUE_CONSTANT) return value->bits;
  if (value->kind == VALUE_INDEX) return (Scalar)spot.position;
  if (value->kind == VALUE_INPUT) {
    const Data *data = value->detail;
    folder->met_input |= !data->bytes;
    const int64_t scalar = spot.position * data->parts + (int64_t)value->bits;
    return data->bytes ? scalar_load(data->bytes, scalar, value->dtype) : 0;
  }
  const int known = table_get(&folder->known, &spot, sizeof spot);
  if (known < 0) postpone(folder, spot);
  return known < 0 ? 0 : folder->scalars[known];
}

/* `index` is in a shape of that rank, to which the value broadcasts. */
static Scalar element_of(Folder *folder, ValueId id, const int64_t *index, int rank) {
  const Shape *shape = value_of(folder->program, id)->shape;
  Spot spot = {id, 0};
  for (int axis = 0; axis < shape->rank; axis++)
    if (shape->dims[axis] > 1)
      spot.position = spot.position * shape->dims[axis] + index[axis + rank - shape->rank];
  return element_at(folder, spot);
}

static Scalar compute_elementwise(Folder *folder, const Value *value, const int64_t *index) {
  Scalar operands[MAX_OPERANDS];
  for (int i = 0; i < MAX_OPERANDS; i++)
    operands[i] = element_of(folder, value->operands[i], index, value->shape->rank);
  const Dtype from = dtype_of_value(folder->program, value->operands[0]);
  Loop *loop = value->kind == VALUE_CAST ? loops_baseline()->casts[from][value->dtype]
                                         : loops_baseline()->primitives[value->primitive][from];
  return loop_evaluate(loop, operands, from, value->dtype);
}

static Scalar compute_view(Folder *folder, const Value *value, const int64_t *index) {
  const ViewAxis *view = value->detail;
  const int rank = value_of(folder->program, value->operands[0])->shape->rank;
  int64_t from[MAX_RANK] = {};
  for (int axis = 0; axis < rank; axis++)
    from[axis] = view[axis].start + view[axis].step * index[view[axis].axis];
  if (value->kind == VALUE_GATHER)
    from[value->bits] = (int64_t)element_of(folder, value->operands[1], index, value->shape->rank);
  return element_of(folder, value->operands[0], from, rank);
}

static Scalar compute_join(Folder *folder, const Value *value, int64_t *index) {
  const Join *join = value->detail;
  int piece = 0;
  while (index[join->axis] >= join->shapes[piece]->dims[join->axis])
    index[join->axis] -= join->shapes[piece++]->dims[join->axis];
  return element_of(folder, join->pieces[piece], index, value->shape->rank);
}

static Scalar combine(const Value *fold, Scalar a, Scalar b) {
  return loop_evaluate(loops_baseline()->primitives[fold->primitive][fold->dtype],
                       (Scalar[MAX_OPERANDS]){a, b}, fold->dtype, fold->dtype);
}

static Scalar compute_fold(Folder *folder, const Value *value, int64_t *index, int64_t *steps) {
  const Folding *folding = value->detail;
  const int64_t first = index[folding->axis] * folding->chunk;
  const int64_t count = min64(folding->chunk, folding->shape->dims[folding->axis] - first);
  Scalar totals[FOLD_LANES];
  for (int lane = 0; lane < FOLD_LANES; lane++)
    totals[lane] = primitive_identity(value->primitive, value->dtype);
  for (int64_t i = 0; i < count; i++) {
    index[folding->axis] = first + i;
    Scalar *total = &totals[i % folding->lanes];
    *total =
        combine(value, *total, element_of(folder, value->operands[0], index, value->shape->rank));
  }
  for (int half = folding->lanes / 2; half; half /= 2)
    for (int lane = 0; lane < half; lane++)
      totals[lane] = combine(value, totals[lane], totals[lane + half]);
  *steps += count;
  return totals[0];
}

/* The result counts only if nothing had to be postponed. */
static Scalar compute(Folder *folder, Spot spot, int64_t *steps) {
  const Value *value = value_of(folder->program, (ValueId)spot.value);
  int64_t index[MAX_RANK] = {};
  index_of(value->shape, spot.position, index);
  switch (value->kind) {
  case VALUE_PRIMITIVE:
  case VALUE_CAST: return compute_elementwise(folder, value, index);
  case VALUE_VIEW:
  case VALUE_GATHER: return compute_view(folder, value, index);
  case VALUE_JOIN: return compute_join(folder, value, index);
  case VALUE_FOLD: return compute_fold(folder, value, index, steps);
  case VALUE_RESHAPE: return element_at(folder, (Spot){value->operands[0], spot.position});
  default: return element_of(folder, value->operands[0], index, value->shape->rank);
  }
}

static bool settle_pending(Folder *folder, int64_t *steps) {
  Arena *arena = folder->program->arena;
  while (folder->pending_count && !folder->met_input && ++*steps <= MOST_FOLDING_STEPS) {
    const int count = folder->pending_count;
    const Spot spot = folder->pending[count - 1];
    if (table_get(&folder->known, &spot, sizeof spot) < 0) {
      const Scalar scalar = compute(folder, spot, steps);
      if (folder->pending_count > count || folder->met_input) continue;
      *table_slot(arena, &folder->known, &spot, sizeof spot) = folder->scalar_count;
      *ARENA_PUSH(arena, folder->scalars, folder->scalar_count) = scalar;
    }
    folder->pending_count--;
  }
  return !folder->pending_count && !folder->met_input;
}

const Number *fold_elements(Folder *folder, Tensor x) {
  Program *p = folder->program;
  const int64_t count = shape_count(x.shape);
  if (count > MOST_FOLDING_STEPS) return nullptr;
  const ValueId value = widen(p, x.parts.re, x.dtype);
  const ValueId sound = both(p, x.valid, negation(p, x.fault));
  Number *numbers = ARENA_NEW(p->arena, Number, count);
  folder->pending_count = 0;
  folder->met_input = false;
  for (int64_t i = 0, steps = 0, index[MAX_RANK] = {}; i < count; i++) {
    index_of(x.shape, i, index);
    element_of(folder, value, index, x.shape->rank);
    element_of(folder, sound, index, x.shape->rank);
    if (!settle_pending(folder, &steps) || !element_of(folder, sound, index, x.shape->rank))
      return nullptr;
    numbers[i] =
        scalar_to_number(element_of(folder, value, index, x.shape->rank), dtype_of_value(p, value));
  }
  return numbers;
}
