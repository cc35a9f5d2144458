/* Layers that make a tensor, or give one another shape. */
#include "formats/openvino/layer_type.h"

static Operand lower_const(LayerCall *c) {
  Program *p = c->call->program;
  const Constant *constant = c->node->constant;
  const Shape *shape = program_shape(p, &constant->shape);
  const Data data = {-1, c->node->layer->name, constant->elements, 1};
  const ValueId value = program_input(p, arena_copy(p->arena, &data, sizeof data), 0,
                                      held_dtype(constant->dtype), shape);
  return operand_of_tensor(tensor_of(constant->dtype, shape, (Parts){value}));
}

static Operand lower_shape_of(LayerCall *c) {
  const Shape *shape = c->inputs[0].shape;
  const Operand asked = local(c, "output_type");
  const Dtype dtype = asked.kind == OPERAND_DTYPE ? asked.dtype : GRAPHRUN_INT64;
  Number sizes[MAX_RANK];
  for (int axis = 0; axis < shape->rank; axis++) sizes[axis] = number_integer(shape->dims[axis]);
  return operand_of_tensor(constant_tensor(c->call, c->node->layer->name, sizes, shape->rank, dtype,
                                           &(Shape){1, {shape->rank}}));
}

/* For an integer result, the bounds and the step are truncated first. */
static Operand lower_range(LayerCall *c) {
  static const char *const names[] = {"start", "stop", "step"};
  if (local(c, "output_type").kind == OPERAND_NONE) {
    require_one_dtype(c, 0);
    define(c, "output_type", formula(c, "start.dtype"));
  }
  const bool whole = !dtype_is(local(c, "output_type").dtype, KIND_FLOAT);
  for (int i = 0; i < COUNT_OF(names); i++) {
    const Tensor x = tensor_cast(c->call, c->inputs[i], whole ? GRAPHRUN_INT64 : GRAPHRUN_FLOAT64);
    define(c, names[i], operand_of_tensor(x));
    define(c, names[i], known_scalar(c, names[i]));
  }
  if (local(c, "step").number.real == 0) refuse(c->call, "its step cannot be 0");
  define(c, "count", formula(c, whole ? "-((start - stop) // step)" : "(stop - start) / step"));
  return formula(c, "astype(start + step * arange(count), output_type)");
}

static Operand reshaped(const LayerCall *c, const Shape *shape) {
  return operand_of_tensor(tensor_reshape(c->call->program, c->inputs[0], shape));
}

/* With an empty batch in (0, -1), the -1 is what it would be for a batch of one. */
static Shape resolve_beside_empty_axes(LayerCall *c, Shape shape, uint32_t empty) {
  Shape from = *c->inputs[0].shape;
  for (int axis = 0; axis < shape.rank; axis++)
    if (empty >> axis & 1) from.dims[axis] = shape.dims[axis] = 1;
  define_sizes(c, "from", &from);
  define_sizes(c, "shape", &shape);
  shape = *formula(c, "reshape(broadcast_to(0, from), shape)").tensor.shape;
  for (int axis = 0; axis < shape.rank; axis++)
    if (empty >> axis & 1) shape.dims[axis] = 0;
  return shape;
}

static Operand lower_reshape(LayerCall *c) {
  const Shape *from = c->inputs[0].shape;
  Shape shape = known_integers(c, "shape");
  uint32_t empty = 0;
  for (int axis = 0; axis < shape.rank && local_flag(c, "special_zero"); axis++) {
    if (shape.dims[axis] != 0) continue;
    if (axis >= from->rank)
      refuse(c->call, "the 0 in %s has no axis of %s to copy", shape_label(&shape).text,
             shape_label(from).text);
    shape.dims[axis] = from->dims[axis];
    if (from->dims[axis] == 0) empty |= UINT32_C(1) << axis;
  }
  if (empty) shape = resolve_beside_empty_axes(c, shape, empty);
  define_sizes(c, "shape", &shape);
  return formula(c, "reshape(x, shape)");
}

/* An axis that is listed, but whose size is not 1, stays. */
static Operand lower_squeeze(LayerCall *c) {
  const Shape *from = c->inputs[0].shape;
  const uint32_t axes = known_axes(c, "axes", (int)max64(from->rank, 1));
  Shape shape = {};
  for (int axis = 0; axis < from->rank; axis++)
    if (from->dims[axis] != 1 || (axes && !(axes >> axis & 1)))
      shape.dims[shape.rank++] = from->dims[axis];
  return reshaped(c, &shape);
}

static int count_distinct(const Shape *list) {
  int count = 0;
  for (int i = 0; i < list->rank; i++) {
    int first = 0;
    while (list->dims[first] != list->dims[i]) first++;
    count += first == i;
  }
  return count;
}

static Operand lower_unsqueeze(LayerCall *c) {
  const Shape *from = c->inputs[0].shape, listed = known_integers(c, "axes");
  Shape shape = {from->rank + count_distinct(&listed)};
  if (shape.rank > MAX_RANK) refuse(c->call, "the limit is rank %d", MAX_RANK);
  const uint32_t axes = known_axes(c, "axes", shape.rank);
  if (from->rank + __builtin_popcount(axes) != shape.rank)
    refuse(c->call, "%s names one axis in two ways", shape_label(&listed).text);
  for (int axis = 0, next = 0; axis < shape.rank; axis++)
    shape.dims[axis] = axes >> axis & 1 ? 1 : from->dims[next++];
  return reshaped(c, &shape);
}

static Operand lower_transpose(LayerCall *c) {
  const Operand order = known_numbers(c, "order");
  define(c, "order", order.count ? order : (Operand){OPERAND_NONE});
  return formula(c, "transpose(x, order)");
}

/* Gives the operand the target's rank, with each of its axes where the mapping says. */
static Operand map_axes(LayerCall *c, int rank) {
  const Shape *from = c->inputs[0].shape, mapping = known_integers(c, "axes_mapping");
  Shape shape = {rank};
  int mapped = 0;
  for (int axis = 0; axis < rank && mapping.rank == from->rank; axis++)
    shape.dims[axis] =
        mapped < mapping.rank && mapping.dims[mapped] == axis ? from->dims[mapped++] : 1;
  if (mapped != from->rank || mapping.rank != from->rank)
    refuse(c->call, "axes_mapping %s must place the %d axes, in order, among %d",
           shape_label(&mapping).text, from->rank, rank);
  return reshaped(c, &shape);
}

static Operand lower_broadcast(LayerCall *c) {
  const Shape target = known_integers(c, "shape");
  define_sizes(c, "shape", &target);
  if (local_flag(c, "explicit")) define(c, "x", map_axes(c, target.rank));
  if (local_flag(c, "bidirectional") && shape_is_sane(&target))
    define_sizes(c, "shape", program_broadcast(c->call->program, c->inputs[0].shape, &target));
  return formula(c, "broadcast_to(x, shape)");
}

static Operand lower_concat(LayerCall *c) {
  require_one_dtype(c, 0);
  Operand *pieces = ARENA_NEW(c->call->program->arena, Operand, c->input_count);
  for (int i = 0; i < c->input_count; i++) pieces[i] = operand_of_tensor(c->inputs[i]);
  define(c, "pieces", (Operand){OPERAND_LIST, .items = pieces, .count = c->input_count});
  return formula(c, "concatenate(pieces, axis=axis)");
}

const LayerType shape_layers[] = {
    {"Const", 1, .lower = lower_const},
    {"Result", 1, "x", KINDS_REAL, "x"},
    {"Identity", 16, "x", KINDS_REAL, "x"},
    {"ShapeOf", 3, "x", KINDS_REAL, .attributes = "output_type=i64", lower_shape_of},
    {"ShapeOf", 1, "x", KINDS_REAL, .lower = lower_shape_of},
    {"Range", 4, "start stop step", NUMBERS, .attributes = "output_type", lower_range},
    {"Range", 1, "start stop step", NUMBERS, .lower = lower_range},
    {"Reshape", 1, "x shape", KINDS_REAL, .attributes = "special_zero", lower_reshape},
    {"Squeeze", 1, "x axes=", KINDS_REAL, .lower = lower_squeeze},
    {"Unsqueeze", 1, "x axes", KINDS_REAL, .lower = lower_unsqueeze},
    {"Transpose", 1, "x order", KINDS_REAL, .lower = lower_transpose},
    {"Broadcast", 1, "x shape axes_mapping=", KINDS_REAL,
     .attributes = "mode=numpy|bidirectional|explicit", lower_broadcast},
    {"Concat", 1, "x...", KINDS_REAL, .attributes = "axis", lower_concat},
    {},
};
