/* Ops that assemble a tensor from pieces, indices or bits. */
#include <math.h>
#include <string.h>

#include "ops/expansion.h"
#include "ops/ranges.h"

/* ---- concatenate and stack ------------------------------------------------------------------- */

static Shape joined_shape(const Call *call, const Tensor *pieces, int count, int axis) {
  Shape shape = *pieces[0].shape;
  for (int i = 1; i < count; i++) {
    Shape other = *pieces[i].shape;
    const int64_t total = shape.dims[axis] + other.dims[axis];
    other.dims[axis] = shape.dims[axis];
    if (!shape_equal(&shape, &other) || total > MAX_ELEMENTS)
      refuse(call, "shapes %s and %s cannot be joined along axis %d",
             shape_label(pieces[0].shape).text, shape_label(pieces[i].shape).text, axis);
    shape.dims[axis] = total;
  }
  return shape;
}

/* Joins the value that lies `field` bytes into each piece. */
static ValueId join_field(Program *p, const Tensor *pieces, Join join, size_t field,
                          const Shape *shape) {
  ValueId *values = ARENA_NEW(p->arena, ValueId, join.count);
  for (int i = 0; i < join.count; i++)
    memcpy(&values[i], (const char *)&pieces[i] + field, sizeof *values);
  join.pieces = values;
  return values[0] ? program_join(p, join, shape) : NO_VALUE;
}

/* The pieces have one type. Reorders the array. */
static Tensor join_tensors(const Call *call, Tensor *pieces, int count, int axis) {
  Program *p = call->program;
  const Shape joined = joined_shape(call, pieces, count, axis);
  const Shape *shape = program_shape(p, &joined);
  const Shape **shapes = ARENA_NEW(p->arena, const Shape *, count);
  Join join = {axis, 0, nullptr, shapes};
  for (int i = 0; i < count; i++)
    if (pieces[i].shape->dims[axis] > 0) {
      shapes[join.count] = pieces[i].shape;
      pieces[join.count++] = pieces[i];
    }
  if (join.count <= 1) return pieces[0];
  return (Tensor){pieces[0].dtype,
                  shape,
                  {join_field(p, pieces, join, offsetof(Tensor, parts.re), shape),
                   join_field(p, pieces, join, offsetof(Tensor, parts.im), shape)},
                  join_field(p, pieces, join, offsetof(Tensor, valid), shape),
                  join_field(p, pieces, join, offsetof(Tensor, fault), shape)};
}

static Tensor *read_pieces(Call *call) {
  const Operand list = call->args[0];
  if (!operand_is_sequence(list) || list.count < 1)
    refuse(call, "%s takes a list of tensors, as in %s([a, b], axis=0)", call->op->name,
           call->op->name);
  const Dtype dtype = common_dtype(call, list.items, list.count);
  Tensor *pieces = ARENA_NEW(call->program->arena, Tensor, list.count);
  for (int i = 0; i < list.count; i++) pieces[i] = to_tensor_of(call, list.items[i], dtype);
  return pieces;
}

static Operand lower_concatenate(Call *call) {
  Tensor *pieces = read_pieces(call);
  const Operand asked = call->given >> 1 & 1 ? call->args[1] : operand_of_number(number_integer(0));
  int axis = 0;
  for (int i = 0; i < call->args[0].count; i++) axis = axis_or_flatten(call, asked, &pieces[i]);
  return operand_of_tensor(join_tensors(call, pieces, call->args[0].count, axis));
}

static Operand lower_stack(Call *call) {
  Tensor *pieces = read_pieces(call);
  const Shape *shape = pieces[0].shape;
  const int axis =
      call->args[1].kind == OPERAND_NONE ? 0 : to_axis(call, call->args[1], shape->rank + 1);
  for (int i = 0; i < call->args[0].count; i++) {
    if (pieces[i].shape != shape)
      refuse(call, "stack needs one shape, but got %s and %s", shape_label(shape).text,
             shape_label(pieces[i].shape).text);
    pieces[i] = tensor_insert_axis(call, pieces[i], axis, 1);
  }
  return operand_of_tensor(join_tensors(call, pieces, call->args[0].count, axis));
}

/* ---- take ------------------------------------------------------------------------------------ */

/* An int64 within the axis, with a fault where the index was not. */
static Tensor check_indices(Call *call, Tensor indices, int64_t size) {
  Program *p = call->program;
  const ValueId given = indices.parts.re, limit = integer_constant(p, GRAPHRUN_INT64, size);
  const ValueId outside = is_outside(p, given, -size, size - 1);
  raise_fault(call, FAULT_INDEX, indices.dtype, outside, given, limit);
  ValueId index = program_cast(p, choose(p, outside, zero_like(p, given), given), GRAPHRUN_INT64);
  if (range_of(p, given).low < 0) index = add(p, index, both(p, shift_right(p, index, 63), limit));
  return derive(call, GRAPHRUN_INT64, (Parts){index}, &indices, 1);
}

static Tensor gather(Call *call, Tensor x, Tensor indices, int axis) {
  Program *p = call->program;
  const int added = indices.shape->rank - 1;
  if (x.shape->rank + added > MAX_RANK) refuse(call, "the limit is rank %d", MAX_RANK);
  Shape result = {x.shape->rank + added};
  ViewAxis view[MAX_RANK];
  for (int i = 0; i < x.shape->rank; i++) {
    view[i] = i == axis ? (ViewAxis){} : (ViewAxis){0, 1, i < axis ? i : i + added};
    if (i != axis) result.dims[view[i].axis] = x.shape->dims[i];
  }
  for (int i = 0; i <= added; i++) result.dims[axis + i] = indices.shape->dims[i];
  if (x.shape->dims[axis] == 0 && shape_count(&result) > 0)
    refuse(call, "cannot take from axis %d, which is empty", axis);

  indices = check_indices(call, indices, x.shape->dims[axis]);
  for (int i = axis + 1; i < x.shape->rank; i++)
    indices = tensor_insert_axis(call, indices, indices.shape->rank, 1);
  Tensor taken = x;
  taken.shape = program_shape(p, &result);
  ValueId *const values[] = {&taken.parts.re, &taken.parts.im, &taken.valid, &taken.fault};
  for (int i = 0; i < COUNT_OF(values); i++)
    if (*values[i])
      *values[i] =
          program_gather(p, *values[i], x.shape, view, axis, indices.parts.re, taken.shape);
  taken.fault = either(p, indices.fault, both(p, indices.valid, taken.fault));
  taken.valid = both(p, taken.valid, indices.valid);
  return taken;
}

static bool is_palette(Tensor x, Tensor indices, int axis) {
  enum { MOST_COLOURS = 4, FEWEST_PIXELS = 4096 };
  return x.shape->rank == 2 && axis == 0 && x.shape->dims[1] > 1 &&
         x.shape->dims[1] <= MOST_COLOURS && !x.parts.im && dtype_size(indices.dtype) == 1 &&
         shape_count(indices.shape) >= FEWEST_PIXELS;
}

/* Each colour is then a plain table for a byte, which is far quicker than a short row for each. */
static Tensor take_colours(Call *call, Tensor palette, Tensor indices) {
  const int count = (int)palette.shape->dims[1];
  Tensor *colours = ARENA_NEW(call->program->arena, Tensor, count);
  for (int i = 0; i < count; i++)
    colours[i] = gather(call, tensor_slice(call->program, palette, 1, i, 1, 1), indices, 0);
  return join_tensors(call, colours, count, indices.shape->rank);
}

Tensor tensor_take(Call *call, Tensor x, Operand indices, int axis) {
  Tensor at = to_tensor(call, indices);
  if (operand_is_sequence(indices) && shape_count(at.shape) == 0)
    at = tensor_of(GRAPHRUN_INT64, at.shape,
                   (Parts){integer_constant(call->program, GRAPHRUN_INT64, 0)});
  if (at.dtype == GRAPHRUN_BOOL)
    refuse(call, "a mask cannot be an index; write where(mask, x, nodata), or extract(mask, x) as "
                 "an output");
  if (!dtype_is(at.dtype, KINDS_INTEGER))
    refuse(call, "indices must be integers, but are %s", dtype_name(at.dtype));
  return is_palette(x, at, axis) ? take_colours(call, x, at) : gather(call, x, at, axis);
}

static Operand lower_take(Call *call) {
  Tensor x = to_tensor(call, call->args[0]);
  const int axis = axis_or_flatten(call, call->args[2], &x);
  return operand_of_tensor(tensor_take(call, x, call->args[1], axis));
}

/* ---- arange ---------------------------------------------------------------------------------- */

static Number arange_argument(Call *call, Operand operand, Wide absent) {
  if (operand.kind == OPERAND_NONE) return number_integer(absent);
  if (operand.kind == OPERAND_NUMBER && operand.number.kind == KIND_FLOAT) return operand.number;
  return number_integer(to_wide_integer(call, operand, "an argument of arange"));
}

static int64_t arange_length(const Call *call, Number start, Number stop, Number step, bool exact) {
  const double estimate = ceil((stop.real - start.real) / step.real);
  if (step.real == 0 || !(estimate <= (double)MAX_ELEMENTS)) refuse(call, "this arange has no end");
  if (!exact) return estimate > 0 ? (int64_t)estimate : 0;
  const Wide sign = step.integer < 0 ? -1 : 1, span = (stop.integer - start.integer) * sign;
  const Wide length = span > 0 ? (span - 1) / (step.integer * sign) + 1 : 0;
  if (length > MAX_ELEMENTS) refuse(call, "this arange has no end");
  return (int64_t)length;
}

/* int64, or uint64 for what only that can hold. */
static ValueId integer_steps(const Call *call, ValueId index, Wide start, Wide step) {
  Program *p = call->program;
  const Wide last = start + step * range_of(p, index).high;
  const Interval range = range_hull((Interval){start, start}, (Interval){last, last});
  const Dtype dtype = range_fits(range, GRAPHRUN_INT64) ? GRAPHRUN_INT64 : GRAPHRUN_UINT64;
  if (!range_fits(range, dtype)) refuse(call, "this arange does not fit 64 bits");
  index = program_cast(p, index, dtype);
  return program_bound(
      p, add(p, multiply(p, index, integer_like(p, index, step)), integer_like(p, index, start)),
      range.low, range.high);
}

/* As NumPy fills it: the distance between the first two elements, as rounded, times the index. */
static ValueId float_steps(Program *p, ValueId index, double start, double step, Dtype dtype) {
  index = program_cast(p, index, dtype == GRAPHRUN_FLOAT32 ? dtype : GRAPHRUN_FLOAT64);
  const ValueId first = float_like(p, index, start);
  return add(p, first, multiply(p, index, subtract(p, float_like(p, index, start + step), first)));
}

static Operand lower_arange(Call *call) {
  Program *p = call->program;
  const bool from_zero = call->args[1].kind == OPERAND_NONE;
  const Number start = arange_argument(call, call->args[from_zero], 0);
  const Number stop = arange_argument(call, call->args[!from_zero], 0);
  const Number step = arange_argument(call, call->args[2], 1);
  const bool exact = number_is_exact(start) && number_is_exact(stop) && number_is_exact(step);
  const ValueId index = program_index(p, arange_length(call, start, stop, step, exact));
  const Dtype asked =
      call->args[3].kind == OPERAND_NONE ? GRAPHRUN_NO_DTYPE : to_dtype(call, call->args[3]);
  const ValueId steps = exact ? integer_steps(call, index, start.integer, step.integer)
                              : float_steps(p, index, start.real, step.real, asked);
  const Tensor range =
      tensor_of(dtype_of_value(p, steps), value_of(p, index)->shape, (Parts){steps});
  return operand_of_tensor(tensor_cast(call, range, asked ? asked : range.dtype));
}

/* ---- packbits and unpackbits ----------------------------------------------------------------- */

enum { BYTE_BITS = 8 };

static int weight_of_bit(const Call *call, int position) {
  const Operand order = call->args[2];
  const char *text = order.kind == OPERAND_STRING ? order.text : "";
  if (order.kind == OPERAND_NONE || strcmp(text, "big") == 0) return 0x80 >> position;
  if (strcmp(text, "little") != 0) refuse(call, "bitorder must be 'big' or 'little'");
  return 1 << position;
}

/* Makes `count` bytes of `bits` bits each, starting at element `first`. */
static Tensor pack_bytes(Call *call, Tensor x, int axis, int64_t first, int64_t count, int bits) {
  Program *p = call->program;
  Tensor slices[BYTE_BITS];
  const ValueId zero = integer_constant(p, GRAPHRUN_UINT8, 0);
  ValueId byte = zero;
  for (int bit = 0; bit < bits; bit++) {
    slices[bit] = tensor_slice(p, x, axis, first + bit, count, BYTE_BITS);
    const ValueId weight = integer_like(p, zero, weight_of_bit(call, bit));
    byte = either(p, byte, choose(p, slices[bit].parts.re, weight, zero));
  }
  return derive(call, GRAPHRUN_UINT8, (Parts){byte}, slices, bits);
}

static Operand lower_packbits(Call *call) {
  Tensor x = to_tensor(call, call->args[0]);
  require_kind(call, x.dtype);
  x = tensor_cast(call, x, GRAPHRUN_BOOL);
  const int axis = axis_or_flatten(call, call->args[1], &x);
  const int64_t whole = x.shape->dims[axis] / BYTE_BITS;
  const int left = (int)(x.shape->dims[axis] % BYTE_BITS);
  const Tensor bytes = pack_bytes(call, x, axis, 0, whole, BYTE_BITS);
  if (!left) return operand_of_tensor(bytes);
  Tensor pieces[] = {bytes, pack_bytes(call, x, axis, whole * BYTE_BITS, 1, left)};
  return operand_of_tensor(join_tensors(call, pieces, 2, axis));
}

static Operand lower_unpackbits(Call *call) {
  Program *p = call->program;
  Tensor x = to_tensor(call, call->args[0]);
  if (x.dtype != GRAPHRUN_UINT8)
    refuse(call, "unpackbits takes uint8, not %s", dtype_name(x.dtype));
  const int axis = axis_or_flatten(call, call->args[1], &x);
  Tensor bits = tensor_insert_axis(call, x, axis + 1, BYTE_BITS);

  Number weights[BYTE_BITS];
  for (int bit = 0; bit < BYTE_BITS; bit++) weights[bit] = number_integer(weight_of_bit(call, bit));
  Shape column = {x.shape->rank - axis, {BYTE_BITS}};
  for (int i = 1; i < column.rank; i++) column.dims[i] = 1;
  const Tensor masks = constant_tensor(call, "bits", weights, BYTE_BITS, GRAPHRUN_UINT8, &column);
  bits.parts.re =
      minimum(p, both(p, bits.parts.re, masks.parts.re), integer_constant(p, x.dtype, 1));

  Shape shape = *x.shape;
  shape.dims[axis] *= BYTE_BITS;
  return operand_of_tensor(tensor_reshape(p, bits, &shape));
}

static Operand lower_extract(Call *call) {
  Program *p = call->program;
  const Tensor mask = to_tensor_of(call, call->args[0], GRAPHRUN_BOOL);
  Tensor x = to_tensor(call, call->args[1]);
  const ValueId selected = both(p, mask.parts.re, mask.valid);
  x.shape = program_broadcast(p, mask.shape, x.shape);
  x.fault = either(p, mask.fault, both(p, selected, x.fault));
  return (Operand){OPERAND_SELECTION, .tensor = x, .mask = selected};
}

const Op assembly_ops[] = {
    {"concatenate", "tensors, axis=0", KINDS_ALL, .lower = lower_concatenate, "concat"},
    {"stack", "tensors, axis=0", KINDS_ALL, .lower = lower_stack},
    {"take", "x, indices, axis=None", KINDS_ALL, .lower = lower_take},
    {"arange", "start, stop=None, step=1, dtype=None", KINDS_ALL, .lower = lower_arange},
    {"packbits", "x, axis=None, bitorder='big'", KINDS_EXACT, .lower = lower_packbits},
    {"unpackbits", "x, axis=None, bitorder='big'", KIND_UNSIGNED, .lower = lower_unpackbits},
    {"extract", "mask, x", KINDS_ALL, .lower = lower_extract},
    {},
};
