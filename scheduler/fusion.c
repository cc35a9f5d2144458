/* Turns results and stored values into roots, and roots that can run together into stages. */
#include <stdlib.h>
#include <string.h>

#include "ops/expansion.h"
#include "scheduler/fuser.h"

enum { MOST_ROOTS = 64, MOST_GROUPS_TRIED = 8 };

int root_values(const Root *root, ValueId *values) {
  int count = root->array ? root->run * root->array->parts : 0;
  memcpy(values, root->values, (size_t)count * sizeof *values);
  if (root->mask) values[count++] = root->mask;
  if (root->fault > VALUE_FALSE) values[count++] = root->fault;
  for (int i = 0; root->faults && i < root->run; i++) values[count++] = root->faults[i];
  return count;
}

static void add_root(Fuser *fuser, Root root) {
  if (shape_count(root.shape) > 0)
    *ARENA_PUSH(fuser->arena, fuser->roots, fuser->root_count) = root;
}

static Array *dense_array(Fuser *fuser, Array array) {
  int64_t *strides = ARENA_NEW(fuser->arena, int64_t, array.shape->rank);
  strides_in_c_order(array.shape, array_element_size(&array), strides);
  array.layout = (Layout){strides};
  return arena_copy(fuser->arena, &array, sizeof array);
}

static const Array *add_temporary(Fuser *fuser, const Element *node, Dtype scalar, int parts,
                                  const Shape *shape) {
  Fused *fused = fuser->fused;
  const int index = fused->temporary_count;
  const char *name = arena_printf(fuser->arena, "%s#%d", node ? node->text.name : "", index);
  const Array *array =
      dense_array(fuser, (Array){ARRAY_TEMPORARY, index, name, scalar, parts, shape});
  *ARENA_PUSH(fuser->arena, fused->temporaries, fused->temporary_count) = array;
  return array;
}

/* ---- Concatenations are stored piece by piece ------------------------------------------------ */

static const Join *join_of(const Fuser *fuser, ValueId id) {
  const Value *value = value_of(fuser->program, id);
  return value->kind == VALUE_JOIN ? value->detail : nullptr;
}

static ValueId piece_of(const Fuser *fuser, ValueId id, int piece) {
  return join_of(fuser, id) ? join_of(fuser, id)->pieces[piece] : id;
}

/* Whether each piece is one element of a short last axis, so that together they are a record. */
static bool interleaves(const Join *join, const Array *array) {
  const int last = array->shape->rank - 1;
  return join->axis == last && array->shape->dims[last] == join->count &&
         lanes_can_interleave((int64_t)join->count * array->parts) &&
         array->layout.strides[last] == array_element_size(array);
}

static void add_pieces(Fuser *fuser, Root whole, const Join *join) {
  const int parts = whole.array->parts;
  const bool record = interleaves(join, whole.array);
  const Join *faults = record ? join_of(fuser, whole.fault) : nullptr;
  Root piece = whole;
  /* Except in a record, a fault is checked over the whole, so that the lowest is found. */
  if (faults && faults->shapes == join->shapes)
    piece.faults = faults->pieces;
  else if (whole.fault > VALUE_FALSE)
    add_root(fuser, (Root){whole.shape, .fault = whole.fault, .backends = whole.backends});
  piece.axis = join->axis;
  piece.run = record ? join->count : 1;
  piece.fault = NO_VALUE;
  for (int i = 0; i < join->count; i++) {
    piece.shape = join->shapes[i];
    for (int part = 0; part < parts; part++)
      piece.values[(record ? i * parts : 0) + part] = piece_of(fuser, whole.values[part], i);
    if (!record || i == join->count - 1) add_root(fuser, piece);
    if (!record) piece.start += piece.shape->dims[join->axis];
  }
}

/* The concatenation that all of a root's values are, if its pieces can go straight to its array. */
static const Join *common_join(const Fuser *fuser, const Root *root) {
  const Join *join = join_of(fuser, root->values[0]);
  if (!join || root->mask || value_of(fuser->program, root->values[0])->shape != root->shape)
    return nullptr;
  if (root->array->layout.streamed && join->axis > 0 && !interleaves(join, root->array))
    return nullptr;
  const ValueId imaginary = root->values[1];
  const Join *other = join_of(fuser, imaginary);
  return (other ? other->shapes == join->shapes : is_constant(fuser->program, imaginary)) ? join
                                                                                          : nullptr;
}

/* ---- Roots ----------------------------------------------------------------------------------- */

static void add_value_root(Fuser *fuser, ValueId id, const Array *array) {
  const Value *value = value_of(fuser->program, id);
  Root root = {value->shape,
               array,
               {id},
               1,
               .backends = fuser->backends[id],
               fuser->levels[id],
               fuser->stored[id] ? NO_VALUE : id};
  if (value->kind == VALUE_FOLD) {
    root.shape = ((const Folding *)value->detail)->shape;
    root.values[0] = value->operands[0];
    root.fold = value;
  }
  if (value->kind == VALUE_JOIN)
    add_pieces(fuser, root, value->detail);
  else
    add_root(fuser, root);
}

static const Array *array_of_data(Fuser *fuser, const Value *value, const Shape *shape) {
  const Data *data = value->detail;
  Array *array = dense_array(fuser, (Array){data->bytes ? ARRAY_CONSTANT : ARRAY_INPUT, data->input,
                                            data->name, value->dtype, data->parts, shape,
                                            .constant = data->bytes, data->is_mask});
  if (data->bytes) return array;
  const Layout *own = &fuser->layouts->inputs[data->input];
  if (data->is_mask)
    array->layout = (Layout){array->layout.strides, own->tile, true};
  else if (shape == value->shape)
    array->layout = *own;
  array->layout.shared_buffer = own->shared_buffer;
  return array;
}

const Array *input_array(Fuser *fuser, const Value *input, const Shape *shape) {
  const void *const key[] = {input->detail, shape};
  int *known = table_slot(fuser->arena, &fuser->input_names, key, sizeof key);
  if (*known < 0) {
    *known = fuser->input_count;
    const Array *array = array_of_data(fuser, input, shape);
    *ARENA_PUSH(fuser->arena, fuser->inputs, fuser->input_count) = array;
  }
  return fuser->inputs[*known];
}

const Array *home_of(Fuser *fuser, ValueId id) {
  const Value *value = value_of(fuser->program, id);
  if (fuser->homes[id]) return fuser->homes[id];
  fuser->homes[id] = add_temporary(fuser, value->node, value->dtype, 1, value->shape);
  add_value_root(fuser, id, fuser->homes[id]);
  return fuser->homes[id];
}

static const Array *result_array(Fuser *fuser, const Result *result, int index) {
  const Tensor *tensor = &result->tensor;
  const Shape flat = {1, {shape_count(tensor->shape)}};
  const Array array = {ARRAY_RESULT,
                       index,
                       result->output->text.name,
                       held_dtype(tensor->dtype),
                       tensor->parts.im ? 2 : 1,
                       result->mask ? arena_copy(fuser->arena, &flat, sizeof flat) : tensor->shape,
                       fuser->layouts->results[index]};
  return arena_copy(fuser->arena, &array, sizeof array);
}

/* A fault that is only broadcast to a large result, as a bad row index is, is checked just once. */
static void check_apart_if_smaller(Fuser *fuser, Root *root) {
  enum { WORTH_A_STAGE = 1 << 14 };
  const Shape *own = value_of(fuser->program, root->fault)->shape;
  if (root->fault == VALUE_FALSE ||
      shape_count(root->shape) < max64(WORTH_A_STAGE, 2 * shape_count(own)))
    return;
  Shape *shape = arena_copy(fuser->arena, root->shape, sizeof *shape);
  for (int axis = 0, lead = shape->rank - own->rank; axis < shape->rank; axis++)
    shape->dims[axis] = axis < lead ? 1 : own->dims[axis - lead];
  add_root(fuser, (Root){shape, .fault = root->fault, .backends = root->backends});
  root->fault = VALUE_FALSE;
}

static void add_result_root(Fuser *fuser, const Result *result, const Array *array) {
  const Tensor *tensor = &result->tensor;
  Root root = {tensor->shape,
               array,
               {tensor->parts.re, tensor->parts.im},
               1,
               tensor->fault,
               result->mask,
               .output = result->output,
               result->backends};
  check_apart_if_smaller(fuser, &root);
  const Join *join = common_join(fuser, &root);
  if (join)
    add_pieces(fuser, root, join);
  else
    add_root(fuser, root);
}

/* ---- Stages ---------------------------------------------------------------------------------- */

typedef struct Group {
  Root *roots;
  int root_count;
  const Folding *folding;
  BackendSet backends;
  int previous; /* group of the same level and shape, or -1 */
  int number;
  Stage stage;
} Group;

typedef struct Grouping {
  Group *groups;
  int count;
  Table latest;
} Grouping;

static bool can_join(const Group *group, const Root *root) {
  const Folding *folding = root->fold ? root->fold->detail : nullptr;
  return group->root_count < MOST_ROOTS && !group->stage.shape &&
         backend_set_overlaps(group->backends, root->backends) &&
         (!folding || !group->folding || folding == group->folding);
}

static void group_root(Fuser *fuser, Grouping *grouping, const Root *root) {
  const uint64_t key[] = {(uintptr_t)root->shape, (uint64_t)root->level};
  int alone = -1;
  int *latest = root->mask || root->early
                    ? &alone
                    : table_slot(fuser->arena, &grouping->latest, key, sizeof key);
  int found = *latest;
  for (int tried = 1; found >= 0 && !can_join(&grouping->groups[found], root); tried++)
    found = tried < MOST_GROUPS_TRIED ? grouping->groups[found].previous : -1;
  if (found < 0) {
    found = grouping->count;
    *ARENA_PUSH(fuser->arena, grouping->groups, grouping->count) =
        (Group){.backends = root->backends, *latest, found};
    *latest = found;
  }
  Group *group = &grouping->groups[found];
  *ARENA_PUSH(fuser->arena, group->roots, group->root_count) = *root;
  group->backends = backend_set_intersection(group->backends, root->backends);
  if (root->fold) group->folding = root->fold->detail;
}

static int compare_groups(const void *left, const void *right) {
  const Group *a = left, *b = right;
  if (a->roots->level != b->roots->level) return a->roots->level - b->roots->level;
  if (a->roots->early != b->roots->early) /* NO_VALUE sorts last */
    return (unsigned)a->roots->early - 1 < (unsigned)b->roots->early - 1 ? -1 : 1;
  return a->number - b->number;
}

static void build_stages(Fuser *fuser) {
  Grouping grouping = {};
  for (int grouped = 0, built = 0; grouped < fuser->root_count || built < grouping.count; built++) {
    for (; grouped < fuser->root_count; grouped++)
      group_root(fuser, &grouping, &fuser->roots[grouped]);
    Group *group = &grouping.groups[built];
    build_stage(fuser, &group->stage, group->roots, group->root_count);
    unroll_short_axis(fuser, &group->stage, group->roots, group->root_count);
    group->stage.backends = group->backends;
  }
  if (grouping.count) qsort(grouping.groups, (size_t)grouping.count, sizeof(Group), compare_groups);
  for (int i = 0; i < grouping.count; i++)
    *ARENA_PUSH(fuser->arena, fuser->fused->stages, fuser->fused->stage_count) =
        grouping.groups[i].stage;
}

void fuse(Fused *fused, const Lowered *lowered, const Layouts *layouts) {
  const Program *program = &lowered->program;
  Arena *arena = program->arena;
  const int count = program->value_count;
  *fused = (Fused){};
  Fuser fuser = {arena,
                 program,
                 layouts,
                 fused,
                 .stored = ARENA_NEW(arena, bool, count),
                 .homes = ARENA_NEW(arena, const Array *, count),
                 .levels = ARENA_NEW(arena, int, count),
                 .backends = ARENA_NEW(arena, BackendSet, count),
                 .used = ARENA_NEW(arena, bool, count)};
  for (int i = 0; i < program->requirement_count; i++)
    add_root(&fuser, (Root){program->requirements[i].shape, .fault = program->requirements[i].fault,
                            .backends = backend_set_all()});
  for (int i = 0; i < lowered->result_count; i++)
    add_result_root(&fuser, &lowered->results[i], result_array(&fuser, &lowered->results[i], i));
  choose_stored_values(&fuser);
  for (ValueId id = 1; id < count; id++)
    if (fuser.stored[id] && fuser.used[id]) home_of(&fuser, id);
  build_stages(&fuser);
}
