/* Turns the value of an expression into what an op needs: a tensor, an integer, an axis. */
#include <math.h>
#include <string.h>

#include "ops/expansion.h"
#include "ops/ranges.h"

Tensor tensor_of(Dtype dtype, const Shape *shape, Parts parts) {
  return (Tensor){dtype, shape, parts, VALUE_TRUE, VALUE_FALSE};
}

static bool integer_fits(Number number, Dtype dtype) {
  return range_has(range_of_dtype(dtype), number.integer);
}

static Dtype default_dtype(Number number) {
  switch (number.kind) {
  case KIND_BOOL: return GRAPHRUN_BOOL;
  case KIND_FLOAT: return GRAPHRUN_FLOAT64;
  case KIND_COMPLEX: return GRAPHRUN_COMPLEX128;
  default:
    if (integer_fits(number, GRAPHRUN_INT64)) return GRAPHRUN_INT64;
    return integer_fits(number, GRAPHRUN_UINT64) ? GRAPHRUN_UINT64 : GRAPHRUN_FLOAT64;
  }
}

/* Of two literals' types; an integer stays one where uint64 could hold both. */
static Dtype promote_literals(Dtype a, Dtype b) {
  if (!a) return b;
  if (dtype_is(a, KINDS_INTEGER) && dtype_is(b, KINDS_INTEGER) && a != b) return GRAPHRUN_UINT64;
  return dtype_promote(a, b);
}

static Dtype adopt_literals(Dtype tensors, Dtype literals, Kind highest) {
  if (!tensors) return literals ? literals : GRAPHRUN_FLOAT64;
  if (highest == KIND_COMPLEX && dtype_is(tensors, KINDS_INEXACT))
    return dtype_promote(tensors, GRAPHRUN_COMPLEX64);
  const Kind own = dtype_table[tensors].kind;
  return highest <= (own == KIND_UNSIGNED ? KIND_SIGNED : own) ? tensors : literals;
}

Dtype common_dtype(Call *call, const Operand *operands, int count) {
  Dtype tensors = GRAPHRUN_NO_DTYPE, literals = GRAPHRUN_NO_DTYPE;
  Kind highest = KIND_BOOL;
  for (const Operand *operand = operands; operand < operands + count; operand++) {
    if (operand->kind == OPERAND_NUMBER) {
      literals = promote_literals(literals, default_dtype(operand->number));
      if (operand->number.kind > highest) highest = operand->number.kind;
    } else if (operand->kind != OPERAND_NODATA) {
      const Dtype dtype = to_tensor(call, *operand).dtype;
      tensors = tensors ? dtype_promote(tensors, dtype) : dtype;
    }
  }
  return adopt_literals(tensors, literals, highest);
}

/* Rounds to a float type, but changes no value to fit an integer one. */
static void number_to_scalars(Call *call, Number number, Dtype dtype, Scalar *parts) {
  Program *p = call->program;
  const Number given = number;
  if (dtype_is(dtype, KINDS_EXACT) && number.kind == KIND_FLOAT &&
      number.real == trunc(number.real) && fabs(number.real) < 0x1p100)
    number = number_integer((Wide)number.real);
  if (dtype_is(dtype, KINDS_EXACT) ? !number_is_exact(number) || !integer_fits(number, dtype)
                                   : number.kind == KIND_COMPLEX && !dtype_is(dtype, KIND_COMPLEX))
    refuse(call, "%s does not fit %s; use a wider type", number_label(given, GRAPHRUN_FLOAT64).text,
           dtype_name(dtype));
  const Dtype part = dtype_part(dtype);
  if (held_dtype(dtype) != part) {
    const Scalar bits = scalar_from_number(number, GRAPHRUN_FLOAT64);
    parts[0] = value_of(p, narrow(p, program_constant(p, GRAPHRUN_FLOAT64, bits), dtype))->bits;
    return;
  }
  parts[0] = scalar_from_number(number, part);
  if (part != dtype) parts[1] = scalar_from_number(number_float(number.imag), part);
}

static Tensor scalar_tensor(Call *call, Number number, Dtype dtype) {
  Program *p = call->program;
  Scalar bits[2] = {};
  number_to_scalars(call, number, dtype, bits);
  Parts parts = {program_constant(p, held_dtype(dtype), bits[0])};
  if (dtype_is(dtype, KIND_COMPLEX)) parts.im = program_constant(p, held_dtype(dtype), bits[1]);
  return tensor_of(dtype, p->scalar, parts);
}

Tensor constant_tensor(Call *call, const char *name, const Number *numbers, int64_t count,
                       Dtype dtype, const Shape *shape) {
  Program *p = call->program;
  shape = program_shape(p, shape);
  if (count == 1) return tensor_of(dtype, shape, scalar_tensor(call, numbers[0], dtype).parts);
  if (count != shape_count(shape))
    refuse(call, "%lld values do not fill shape %s", (long long)count, shape_label(shape).text);

  const Dtype held = held_dtype(dtype);
  const int part_count = dtype_is(dtype, KIND_COMPLEX) ? 2 : 1;
  char *bytes = arena_array(p->arena, (size_t)count, (size_t)dtype_size(dtype));
  Interval range = {count ? dtype_highest(GRAPHRUN_UINT64) : 0, count ? INT64_MIN : 0};
  for (int64_t i = 0; i < count; i++) {
    Scalar bits[2] = {};
    number_to_scalars(call, numbers[i], dtype, bits);
    for (int part = 0; part < part_count; part++)
      memcpy(bytes + (i * part_count + part) * dtype_size(held), &bits[part],
             (size_t)dtype_size(held));
    const Wide integer = scalar_to_number(bits[0], held).integer;
    range = range_hull(range, (Interval){integer, integer});
  }
  const Data *data = arena_copy(p->arena, &(Data){-1, name, bytes, part_count}, sizeof(Data));
  Parts parts = {program_input(p, data, 0, held, shape)};
  if (part_count == 2) parts.im = program_input(p, data, 1, held, shape);
  if (dtype_is(dtype, KINDS_INTEGER)) program_bound(p, parts.re, range.low, range.high);
  return tensor_of(dtype, shape, parts);
}

typedef struct NestedList {
  Shape shape;
  Number *numbers;
  int64_t count;
  Dtype dtype;
} NestedList;

static void flatten_list(Call *call, Operand item, int axis, NestedList *list) {
  if (axis == list->shape.rank && item.kind == OPERAND_NUMBER) {
    *ARENA_PUSH(call->program->arena, list->numbers, list->count) = item.number;
    list->dtype = promote_literals(list->dtype, default_dtype(item.number));
    return;
  }
  if (axis == list->shape.rank || !operand_is_sequence(item) ||
      item.count != list->shape.dims[axis])
    refuse(call, "a list stands for a tensor only if it holds rows of numbers, all of one length; "
                 "to combine tensors, use stack or concatenate");
  for (int i = 0; i < item.count; i++) flatten_list(call, item.items[i], axis + 1, list);
}

static Tensor list_tensor(Call *call, Operand operand) {
  NestedList list = {};
  for (const Operand *item = &operand; operand_is_sequence(*item); item = item->items) {
    if (list.shape.rank == MAX_RANK) refuse(call, "the limit is rank %d", MAX_RANK);
    list.shape.dims[list.shape.rank++] = item->count;
    if (item->count == 0) break;
  }
  flatten_list(call, operand, 0, &list);
  return constant_tensor(call, "list", list.numbers, list.count,
                         list.dtype ? list.dtype : GRAPHRUN_FLOAT64, &list.shape);
}

static const char *describe(Operand operand) {
  static const char *const names[] = {
      [OPERAND_NONE] = "None",
      [OPERAND_NUMBER] = "a number",
      [OPERAND_NODATA] = "nodata",
      [OPERAND_TENSOR] = "a tensor",
      [OPERAND_STRING] = "a string",
      [OPERAND_SELECTION] = "an extract, which can only be an output",
      [OPERAND_DTYPE] = "a dtype",
      [OPERAND_TUPLE] = "a tuple",
      [OPERAND_LIST] = "a list",
      [OPERAND_SLICE] = "a slice",
      [OPERAND_ELLIPSIS] = "'...'"};
  return operand.kind == OPERAND_NUMBER && !number_is_exact(operand.number) ? "a float"
                                                                            : names[operand.kind];
}

Tensor to_tensor(Call *call, Operand operand) {
  switch (operand.kind) {
  case OPERAND_TENSOR: return operand.tensor;
  case OPERAND_NUMBER: return scalar_tensor(call, operand.number, default_dtype(operand.number));
  case OPERAND_NODATA: return to_tensor_of(call, operand, GRAPHRUN_FLOAT64);
  case OPERAND_TUPLE:
  case OPERAND_LIST: return list_tensor(call, operand);
  default: refuse(call, "expected a tensor or a number, but got %s", describe(operand));
  }
}

Tensor to_tensor_of(Call *call, Operand operand, Dtype dtype) {
  if (operand.kind == OPERAND_NUMBER && dtype != GRAPHRUN_BOOL)
    return scalar_tensor(call, operand.number, dtype);
  if (operand.kind != OPERAND_NODATA) return tensor_cast(call, to_tensor(call, operand), dtype);
  Tensor invalid = scalar_tensor(call, number_integer(0), dtype);
  invalid.valid = VALUE_FALSE;
  return invalid;
}

Number tensor_number(Program *program, Tensor tensor) {
  Number number = constant_of(program, widen(program, tensor.parts.re, tensor.dtype));
  if (!tensor.parts.im) return number;
  return (Number){0, number.real, constant_of(program, tensor.parts.im).real, KIND_COMPLEX};
}

Wide to_wide_integer(const Call *call, Operand operand, const char *what) {
  const Tensor *tensor = &operand.tensor;
  if (operand.kind == OPERAND_TENSOR && tensor->shape->rank == 0 && tensor->valid == VALUE_TRUE &&
      tensor->fault == VALUE_FALSE && is_constant(call->program, tensor->parts.re) &&
      dtype_is(tensor->dtype, KINDS_EXACT))
    operand = operand_of_number(constant_of(call->program, tensor->parts.re));
  if (operand.kind != OPERAND_NUMBER || !number_is_exact(operand.number))
    refuse(call, "%s must be an integer that is known before the run, but is %s", what,
           describe(operand));
  return operand.number.integer;
}

int64_t to_integer(const Call *call, Operand operand, const char *what) {
  const Wide limit = 2 * (Wide)MAX_ELEMENTS, value = to_wide_integer(call, operand, what);
  return (int64_t)(value > limit ? limit : value < -limit ? -limit : value);
}

bool to_flag(const Call *call, Operand operand, const char *what) {
  return operand.kind != OPERAND_NONE && to_integer(call, operand, what) != 0;
}

int to_axis(const Call *call, Operand operand, int rank) {
  const int64_t axis = to_integer(call, operand, "an axis");
  if (axis < -rank || axis >= rank)
    refuse(call, "axis %lld is out of range for rank %d", (long long)axis, rank);
  return (int)(axis < 0 ? axis + rank : axis);
}

Dtype to_dtype(const Call *call, Operand operand) {
  if (operand.kind == OPERAND_DTYPE) return operand.dtype;
  if (operand.kind == OPERAND_STRING && dtype_named(operand.text)) return dtype_named(operand.text);
  refuse(call, "expected a dtype such as float32, but got %s", describe(operand));
}

Shape to_integers(const Call *call, Operand operand, const char *what) {
  if (!operand_is_sequence(operand)) return (Shape){1, {to_integer(call, operand, what)}};
  if (operand.count > MAX_RANK) refuse(call, "the limit is rank %d", MAX_RANK);
  Shape list = {operand.count};
  for (int i = 0; i < operand.count; i++) list.dims[i] = to_integer(call, operand.items[i], what);
  return list;
}
