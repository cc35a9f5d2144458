/* Layers that take parts of a tensor. */
#include "formats/openvino/layer_type.h"

static const Operand none = {OPERAND_NONE};

/* As in Python, except that going backwards from before the first element still gives that one. */
static Operand make_slice(LayerCall *c, Operand start, Operand stop, Operand step, int64_t size) {
  if (start.kind != OPERAND_NONE && step.number.real < 0)
    start = integer_operand(max64(to_integer(c->call, start, "a slice's start"), -size));
  const Operand items[] = {start, stop, step};
  return (Operand){OPERAND_SLICE, .items = arena_copy(c->call->program->arena, items, sizeof items),
                   .count = COUNT_OF(items)};
}

/* One number for each of `count` slices; none if the operand was left out. */
static const Operand *one_for_each(LayerCall *c, const char *name, int count) {
  if (local(c, name).kind == OPERAND_NONE) return nullptr;
  const Operand numbers = known_numbers(c, name);
  if (numbers.count != count)
    refuse(c->call, "its input '%s' must hold %d numbers, but holds %d", name, count,
           numbers.count);
  return numbers.items;
}

static Operand lower_slice(LayerCall *c) {
  const Operand starts = known_numbers(c, "start");
  const Operand *stops = one_for_each(c, "stop", starts.count);
  const Operand *steps = one_for_each(c, "step", starts.count);
  const Operand *axes = one_for_each(c, "axes", starts.count);
  Tensor x = c->inputs[0];
  for (int i = 0; i < starts.count; i++) {
    const int axis = to_axis(c->call, axes ? axes[i] : integer_operand(i), x.shape->rank);
    int64_t count, size = x.shape->dims[axis];
    const ViewAxis slice = resolve_slice(
        c->call, make_slice(c, starts.items[i], stops[i], steps[i], size), size, &count);
    x = tensor_slice(c->call->program, x, axis, slice.start, count, slice.step);
  }
  return operand_of_tensor(x);
}

/* A short mask is padded with zeros. */
static bool is_masked(const LayerCall *c, const char *name, int position) {
  const Operand mask = local(c, name);
  return position < mask.count && mask.items[position].number.integer != 0;
}

static bool takes_an_axis(const LayerCall *c, int position) {
  return !is_masked(c, "ellipsis_mask", position) && !is_masked(c, "new_axis_mask", position);
}

/* Each position is one item of a Python subscript. */
static Operand lower_strided_slice(LayerCall *c) {
  const Shape *shape = c->inputs[0].shape;
  const Operand begins = known_numbers(c, "begin");
  const Operand *ends = one_for_each(c, "end", begins.count);
  const Operand *strides = one_for_each(c, "stride", begins.count);
  Operand *items = ARENA_NEW(c->call->program->arena, Operand, begins.count);
  int axis = 0, unnamed = shape->rank;
  for (int i = 0; i < begins.count; i++) unnamed -= takes_an_axis(c, i);
  for (int i = 0; i < begins.count; axis += takes_an_axis(c, i++)) {
    if (is_masked(c, "ellipsis_mask", i)) {
      items[i].kind = OPERAND_ELLIPSIS;
      axis += (int)max64(unnamed, 0);
    } else if (is_masked(c, "new_axis_mask", i))
      items[i] = none;
    else if (is_masked(c, "shrink_axis_mask", i))
      items[i] = begins.items[i];
    else
      items[i] = make_slice(c, is_masked(c, "begin_mask", i) ? none : begins.items[i],
                            is_masked(c, "end_mask", i) ? none : ends[i],
                            strides ? strides[i] : integer_operand(1),
                            axis < shape->rank ? shape->dims[axis] : 0);
  }
  return op_subscript(c->call->program, local(c, "x"),
                      (Operand){OPERAND_TUPLE, .items = items, .count = begins.count});
}

/* ---- Splits ---------------------------------------------------------------------------------- */

static int axis_operand(LayerCall *c) {
  return to_axis(c->call, known_scalar(c, "axis"), c->inputs[0].shape->rank);
}

static int64_t *new_lengths(const LayerCall *c, int64_t count) {
  if (count != c->node->layer->output_count || count == 0)
    refuse(c->call, "it makes %lld parts, but has %d outputs", (long long)count,
           c->node->layer->output_count);
  return ARENA_NEW(c->call->program->arena, int64_t, count);
}

static Operand split(const LayerCall *c, int axis, const int64_t *lengths) {
  const int count = c->node->layer->output_count;
  Operand *parts = ARENA_NEW(c->call->program->arena, Operand, count);
  for (int64_t i = 0, start = 0; i < count; start += lengths[i++])
    parts[i] = operand_of_tensor(
        tensor_slice(c->call->program, c->inputs[0], axis, lengths[i] ? start : 0, lengths[i], 1));
  return (Operand){OPERAND_TUPLE, .items = parts, .count = count};
}

static Operand lower_split(LayerCall *c) {
  const int axis = axis_operand(c);
  const int64_t size = c->inputs[0].shape->dims[axis];
  const int64_t count = to_integer(c->call, local(c, "num_splits"), "num_splits");
  int64_t *lengths = new_lengths(c, count);
  if (size % count)
    refuse(c->call, "size %lld does not split into %lld equal parts", (long long)size,
           (long long)count);
  for (int i = 0; i < count; i++) lengths[i] = size / count;
  return split(c, axis, lengths);
}

/* One length of -1 takes the rest. */
static Operand lower_variadic_split(LayerCall *c) {
  const int axis = axis_operand(c);
  const Operand given = known_numbers(c, "lengths");
  const int64_t size = c->inputs[0].shape->dims[axis];
  int64_t *lengths = new_lengths(c, given.count), *open = nullptr, rest = size;
  for (int i = 0; i < given.count && rest >= 0; i++) {
    lengths[i] = to_integer(c->call, given.items[i], "a length");
    if (lengths[i] == -1 && !open)
      open = &lengths[i];
    else
      rest = lengths[i] < 0 ? -1 : rest - lengths[i];
  }
  if (rest < 0 || (rest > 0 && !open))
    refuse(c->call, "its lengths do not add up to size %lld", (long long)size);
  if (open) *open = rest;
  return split(c, axis, lengths);
}

/* ---- Gather ---------------------------------------------------------------------------------- */

static Shape sizes_between(const Shape *shape, int first, int end) {
  Shape part = {end - first};
  for (int axis = first; axis < end; axis++) part.dims[axis - first] = shape->dims[axis];
  return part;
}

static int batch_rank(const LayerCall *c, int axis) {
  const Shape *shape = c->inputs[0].shape, *indices = c->inputs[1].shape;
  const Operand given = local(c, "batch_dims");
  const int64_t asked = given.kind == OPERAND_NONE ? 0 : to_integer(c->call, given, "batch_dims");
  const int64_t rank = asked < 0 ? asked + indices->rank : asked;
  bool fits = rank >= 0 && rank <= axis && rank <= indices->rank;
  for (int i = 0; fits && i < rank; i++) fits = shape->dims[i] == indices->dims[i];
  if (!fits)
    refuse(c->call, "batch_dims %lld does not suit axis %d of %s and indices of shape %s",
           (long long)asked, axis, shape_label(shape).text, shape_label(indices).text);
  return (int)rank;
}

static Shape gathered_shape(const LayerCall *c, int axis, int batch) {
  const Shape *shape = c->inputs[0].shape, *indices = c->inputs[1].shape;
  if (shape->rank - 1 + indices->rank - batch > MAX_RANK)
    refuse(c->call, "the limit is rank %d", MAX_RANK);
  Shape result = sizes_between(shape, 0, axis);
  for (int i = batch; i < indices->rank; i++) result.dims[result.rank++] = indices->dims[i];
  for (int i = axis + 1; i < shape->rank; i++) result.dims[result.rank++] = shape->dims[i];
  return result;
}

/* Constant indices at even steps, as in a swap of red and blue, are only a view. */
static bool gather_as_slice(LayerCall *c, int axis, Tensor *slice) {
  Program *p = c->call->program;
  const Tensor x = c->inputs[0], indices = c->inputs[1];
  const Number *at =
      is_small_constant(p, indices) ? fold_elements(&c->lowering->folder, indices) : nullptr;
  if (!at) return false;
  const int64_t size = x.shape->dims[axis], count = shape_count(indices.shape);
  int64_t start = 0, step = 1;
  for (int64_t i = 0; i < count; i++) {
    if (at[i].integer < -size || at[i].integer >= size) return false;
    const int64_t index = ((int64_t)at[i].integer + size) % size;
    if (i == 0) start = index;
    if (i == 1) step = index - start;
    if (index - start != (Wide)i * step) return false;
  }
  *slice = tensor_slice(p, x, axis, start, count, step);
  return true;
}

/* Each batch has its own indices, so they are made to count through the rows of all batches. */
static Operand gather_by_batch(LayerCall *c, int axis, int batch) {
  const Shape *shape = c->inputs[0].shape;
  const Shape batches = sizes_between(shape, 0, batch), rest = sizes_between(shape, batch, axis);
  define_integer(c, "batches", shape_count(&batches));
  define_integer(c, "rows", shape_count(&rest));
  return formula(c, "inside = reshape(inside, (batches, 1, -1, 1));"
                    "first = reshape(arange(batches * rows), (batches, rows, 1)) * size;"
                    "at = first + reshape(at % size, (batches, 1, -1));"
                    "taken = take(reshape(x, (batches * rows * size, -1)), at, axis=0);"
                    "reshape(where(inside, taken, zero), shape)");
}

/* An index out of range gives zeros. */
static Operand lower_gather(LayerCall *c) {
  const Tensor x = c->inputs[0], indices = c->inputs[1];
  if (!dtype_is(indices.dtype, KINDS_INTEGER))
    refuse(c->call, "its indices must be integers, but are %s", dtype_name(indices.dtype));
  const int axis = axis_operand(c), batch = batch_rank(c, axis);
  const Shape shape = gathered_shape(c, axis, batch);
  Tensor slice;
  if (batch == 0 && gather_as_slice(c, axis, &slice))
    return operand_of_tensor(tensor_reshape(c->call->program, slice, &shape));

  define_sizes(c, "shape", &shape);
  define_integer(c, "axis", axis);
  define_integer(c, "size", x.shape->dims[axis]);
  const Operand zeros = formula(c, "zero = astype(0, x.dtype); broadcast_to(zero, shape)");
  if (shape_count(x.shape) == 0 || shape_count(indices.shape) == 0) return zeros;
  Tensor inside = formula(c, "inside = -size <= indices < size;"
                             "at = int64(where(inside, indices, 0)); inside")
                      .tensor;
  if (batch > 0) return gather_by_batch(c, axis, batch);
  for (int later = axis + 1; later < x.shape->rank; later++)
    inside = tensor_insert_axis(c->call, inside, inside.shape->rank, 1);
  define(c, "inside", operand_of_tensor(inside));
  return formula(c, "where(inside, take(x, at, axis=axis), zero)");
}

const LayerType indexing_layers[] = {
    {"Slice", 8, "x start stop step axes=", KINDS_REAL, .lower = lower_slice},
    {"StridedSlice", 1, "x begin end stride=", KINDS_REAL,
     .attributes = "begin_mask end_mask new_axis_mask= shrink_axis_mask= ellipsis_mask=",
     lower_strided_slice},
    {"Split", 1, "x axis", KINDS_REAL, .attributes = "num_splits", lower_split, .splits = true},
    {"VariadicSplit", 1, "x axis lengths", KINDS_REAL, .lower = lower_variadic_split,
     .splits = true},
    {"Gather", 7, "x indices axis", KINDS_REAL, .attributes = "batch_dims=0", lower_gather},
    {"Gather", 1, "x indices axis", KINDS_REAL, .lower = lower_gather},
    {},
};
