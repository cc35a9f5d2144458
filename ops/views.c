/* Views: ops that only say where elements are. Fusion turns them into strides. */
#include "ops/expansion.h"

Tensor tensor_view(Program *p, Tensor x, const ViewAxis *view, const Shape *shape) {
  const Shape *from = x.shape;
  x.shape = program_shape(p, shape);
  ValueId *const values[] = {&x.parts.re, &x.parts.im, &x.valid, &x.fault};
  for (int i = 0; i < COUNT_OF(values); i++)
    if (*values[i]) *values[i] = program_view(p, *values[i], from, view, x.shape);
  return x;
}

Tensor tensor_reshape(Program *p, Tensor x, const Shape *shape) {
  const Shape *from = x.shape;
  x.shape = program_shape(p, shape);
  ValueId *const values[] = {&x.parts.re, &x.parts.im, &x.valid, &x.fault};
  for (int i = 0; i < COUNT_OF(values); i++)
    if (*values[i]) *values[i] = program_reshape(p, *values[i], from, x.shape);
  return x;
}

Tensor tensor_slice(Program *p, Tensor x, int axis, int64_t start, int64_t count, int64_t step) {
  ViewAxis view[MAX_RANK];
  for (int i = 0; i < x.shape->rank; i++) view[i] = (ViewAxis){0, 1, i};
  view[axis] = (ViewAxis){start, step, axis};
  Shape shape = *x.shape;
  shape.dims[axis] = count;
  return tensor_view(p, x, view, &shape);
}

static int append_axis(const Call *call, Shape *shape, int64_t size) {
  if (shape->rank == MAX_RANK) refuse(call, "the limit is rank %d", MAX_RANK);
  shape->dims[shape->rank] = size;
  return shape->rank++;
}

Tensor tensor_insert_axis(const Call *call, Tensor x, int axis, int64_t size) {
  ViewAxis view[MAX_RANK];
  Shape shape = {};
  for (int i = 0; i <= x.shape->rank; i++) {
    if (i == axis) append_axis(call, &shape, size);
    if (i < x.shape->rank) view[i] = (ViewAxis){0, 1, append_axis(call, &shape, x.shape->dims[i])};
  }
  return tensor_view(call->program, x, view, &shape);
}

int axis_or_flatten(const Call *call, Operand axis, Tensor *x) {
  if (axis.kind != OPERAND_NONE) return to_axis(call, axis, x->shape->rank);
  *x = tensor_reshape(call->program, *x, &(Shape){1, {shape_count(x->shape)}});
  return 0;
}

/* ---- Subscripts ------------------------------------------------------------------------------ */

static int64_t slice_bound(const Call *call, Operand bound, int64_t size, int64_t step,
                           int64_t absent) {
  if (bound.kind == OPERAND_NONE) return absent;
  const int64_t index = to_integer(call, bound, "a slice's bound");
  return clamp64(index < 0 ? index + size : index, -(step < 0), size - (step < 0));
}

ViewAxis resolve_slice(const Call *call, Operand slice, int64_t size, int64_t *count) {
  const Operand *items = slice.items;
  const int64_t step = items[2].kind == OPERAND_NONE ? 1 : to_integer(call, items[2], "a step");
  if (step == 0) refuse(call, "a slice's step cannot be 0");
  const int64_t start = slice_bound(call, items[0], size, step, step < 0 ? size - 1 : 0);
  const int64_t stop = slice_bound(call, items[1], size, step, step < 0 ? -1 : size);
  *count = divide_up(max64(step < 0 ? start - stop : stop - start, 0), abs64(step));
  return (ViewAxis){*count ? start : 0, step, 0};
}

static int64_t resolve_index(const Call *call, Operand item, int axis, int64_t size) {
  if (item.kind == OPERAND_NUMBER && item.number.kind == KIND_BOOL)
    refuse(call, "a subscript cannot be True or False");
  const int64_t index = to_integer(call, item, "a subscript");
  if (index < -size || index >= size)
    refuse(call, "index %lld is out of range for axis %d, of size %lld", (long long)index, axis,
           (long long)size);
  return index < 0 ? index + size : index;
}

static bool is_index_array(const Program *p, Operand item) {
  return operand_is_sequence(item) ||
         (item.kind == OPERAND_TENSOR &&
          (item.tensor.shape->rank > 0 || !is_constant(p, item.tensor.parts.re)));
}

/* The axes that no subscript names: those that `...` stands for, or else the last ones. */
static int count_unnamed_axes(const Call *call, Operand subscripts, int rank) {
  int named = 0, ellipses = 0, arrays = 0, integers = 0;
  for (const Operand *item = subscripts.items; item < subscripts.items + subscripts.count; item++) {
    ellipses += item->kind == OPERAND_ELLIPSIS;
    named += item->kind != OPERAND_ELLIPSIS && item->kind != OPERAND_NONE;
    arrays += is_index_array(call->program, *item);
    integers +=
        item->kind == OPERAND_NUMBER || item->kind == OPERAND_TENSOR || operand_is_sequence(*item);
  }
  if (ellipses > 1) refuse(call, "a subscript may hold only one '...'");
  if (named > rank) refuse(call, "%d subscripts are too many for rank %d", named, rank);
  if (arrays && integers > 1)
    refuse(call, "an array subscript may stand only beside slices; use take, or x[0][indices]");
  return rank - named;
}

static Tensor subscript_tensor(Call *call, Tensor x, Operand subscripts) {
  const int64_t *sizes = x.shape->dims;
  int unnamed = count_unnamed_axes(call, subscripts, x.shape->rank), axis = 0, taken_axis = 0;
  const Operand *taken = nullptr;
  ViewAxis view[MAX_RANK];
  Shape shape = {};
  for (int i = 0; i <= subscripts.count; i++) {
    const Operand *item = i < subscripts.count ? &subscripts.items[i] : nullptr;
    if (!item || item->kind == OPERAND_ELLIPSIS) {
      for (; unnamed; unnamed--, axis++)
        view[axis] = (ViewAxis){0, 1, append_axis(call, &shape, sizes[axis])};
    } else if (item->kind == OPERAND_NONE) {
      append_axis(call, &shape, 1);
    } else if (item->kind == OPERAND_SLICE) {
      int64_t count;
      view[axis] = resolve_slice(call, *item, sizes[axis], &count);
      view[axis++].axis = append_axis(call, &shape, count);
    } else if (is_index_array(call->program, *item)) {
      taken = item, taken_axis = append_axis(call, &shape, sizes[axis]);
      view[axis++] = (ViewAxis){0, 1, taken_axis};
    } else {
      view[axis] = (ViewAxis){resolve_index(call, *item, axis, sizes[axis]), 0, 0};
      axis++;
    }
  }
  x = tensor_view(call->program, x, view, &shape);
  return taken ? tensor_take(call, x, *taken, taken_axis) : x;
}

static Operand subscript_sequence(const Call *call, Operand x, Operand item) {
  if (item.kind != OPERAND_SLICE) return x.items[resolve_index(call, item, 0, x.count)];
  int64_t count;
  const ViewAxis slice = resolve_slice(call, item, x.count, &count);
  Operand *items = ARENA_NEW(call->program->arena, Operand, count);
  for (int64_t i = 0; i < count; i++) items[i] = x.items[slice.start + i * slice.step];
  return (Operand){x.kind, .items = items, .count = (int)count};
}

Operand op_subscript(Program *program, Operand x, Operand subscripts) {
  Call call = {program, OVERFLOW_ERROR, .fault = VALUE_FALSE};
  if (subscripts.count == 1 && subscripts.items[0].kind == OPERAND_TUPLE)
    subscripts = subscripts.items[0];
  const Operand *first = subscripts.items;
  if (operand_is_sequence(x) && subscripts.count == 1 &&
      (first->kind == OPERAND_NUMBER || first->kind == OPERAND_SLICE))
    return subscript_sequence(&call, x, *first);
  return operand_of_tensor(subscript_tensor(&call, to_tensor(&call, x), subscripts));
}

/* ---- Functions ------------------------------------------------------------------------------- */

static Operand lower_reshape(Call *call) {
  const Tensor x = to_tensor(call, call->args[0]);
  const Shape asked = to_integers(call, call->args[1], "a size");
  const int64_t count = shape_count(x.shape);
  Shape shape = asked;
  int64_t *unknown = nullptr;
  for (int axis = 0; axis < shape.rank && !unknown; axis++)
    if (shape.dims[axis] == -1) *(unknown = &shape.dims[axis]) = 1;
  const bool sane = shape_is_sane(&shape) && (!unknown || shape_count(&shape) > 0);
  if (sane && unknown) *unknown = count / shape_count(&shape);
  if (!sane || shape_count(&shape) != count)
    refuse(call, "cannot reshape %s into %s", shape_label(x.shape).text, shape_label(&asked).text);
  return operand_of_tensor(tensor_reshape(call->program, x, &shape));
}

static Operand lower_transpose(Call *call) {
  const Tensor x = to_tensor(call, call->args[0]);
  const Operand order = call->args[1];
  const int rank = x.shape->rank;
  const Shape axes = order.kind == OPERAND_NONE ? *x.shape : to_integers(call, order, "an axis");
  ViewAxis view[MAX_RANK] = {{}};
  Shape shape = {rank};
  for (int to = 0; to < rank || to < axes.rank; to++) {
    const int from = order.kind == OPERAND_NONE || to >= axes.rank
                         ? rank - 1 - to
                         : to_axis(call, operand_of_number(number_integer(axes.dims[to])), rank);
    if (axes.rank != rank || view[from].step)
      refuse(call, "%s is not an order of the %d axes", shape_label(&axes).text, rank);
    view[from] = (ViewAxis){0, 1, to};
    shape.dims[to] = x.shape->dims[from];
  }
  return operand_of_tensor(tensor_view(call->program, x, view, &shape));
}

static Operand lower_broadcast_to(Call *call) {
  Tensor x = to_tensor(call, call->args[0]);
  const Shape asked = to_integers(call, call->args[1], "a size");
  Shape both;
  if (!shape_is_sane(&asked) || !shape_broadcast(x.shape, &asked, &both) ||
      !shape_equal(&both, &asked))
    refuse(call, "cannot broadcast %s to %s", shape_label(x.shape).text, shape_label(&asked).text);
  x.shape = program_shape(call->program, &asked);
  return operand_of_tensor(x);
}

static Operand lower_repeat(Call *call) {
  Tensor x = to_tensor(call, call->args[0]);
  const int64_t repeats = to_integer(call, call->args[1], "repeats");
  if (repeats < 0) refuse(call, "repeats cannot be negative");
  const int axis = axis_or_flatten(call, call->args[2], &x);
  const Tensor repeated = tensor_insert_axis(call, x, axis + 1, repeats);
  Shape shape = *x.shape;
  shape.dims[axis] *= repeats;
  return operand_of_tensor(tensor_reshape(call->program, repeated, &shape));
}

const Op view_ops[] = {
    {"reshape", "x, shape", KINDS_ALL, .lower = lower_reshape},
    {"transpose", "x, axes=None", KINDS_ALL, .lower = lower_transpose, "permute_dims"},
    {"broadcast_to", "x, shape", KINDS_ALL, .lower = lower_broadcast_to},
    {"repeat", "x, repeats, axis=None", KINDS_ALL, .lower = lower_repeat},
    {},
};
