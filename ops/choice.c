/* Ops that choose among values or types. */
#include <math.h>
#include <stdlib.h>

#include "ops/expansion.h"

/* The side that is not chosen lends neither its validity nor its faults. */
static Operand lower_where(Call *call) {
  Program *p = call->program;
  const Dtype dtype = common_dtype(call, call->args + 1, 2);
  const Tensor condition = to_tensor_of(call, call->args[0], GRAPHRUN_BOOL);
  const Tensor a = to_tensor_of(call, call->args[1], dtype);
  const Tensor b = to_tensor_of(call, call->args[2], dtype);
  const ValueId first = condition.parts.re;
  const Shape *shape =
      program_broadcast(p, condition.shape, program_broadcast(p, a.shape, b.shape));
  return operand_of_tensor((Tensor){
      dtype, shape, choose_parts(p, first, a.parts, b.parts),
      both(p, condition.valid, choose(p, first, a.valid, b.valid)),
      either(p, condition.fault, both(p, condition.valid, choose(p, first, a.fault, b.fault)))});
}

/* Whether a bound is absent, or an integer literal that no element of this type can pass. */
static bool is_slack(Operand bound, Dtype dtype, bool upper) {
  if (bound.kind == OPERAND_NONE) return true;
  if (bound.kind != OPERAND_NUMBER || !number_is_exact(bound.number) ||
      !dtype_is(dtype, KINDS_INTEGER))
    return false;
  return upper ? bound.number.integer > dtype_highest(dtype)
               : bound.number.integer < dtype_lowest(dtype);
}

static Operand lower_clip(Call *call) {
  const Dtype own = to_tensor(call, call->args[0]).dtype;
  const bool has_low = !is_slack(call->args[1], own, false);
  const bool has_high = !is_slack(call->args[2], own, true);
  Operand x = call->args[0];
  const Operand all[] = {x, has_low ? call->args[1] : x, has_high ? call->args[2] : x};
  x = operand_of_tensor(to_tensor_of(call, x, common_dtype(call, all, 3)));
  if (has_low) x = apply_binary(call, "maximum", x, all[1]);
  return has_high ? apply_binary(call, "minimum", x, all[2]) : x;
}

static Operand lower_astype(Call *call) {
  Operand x = call->args[0];
  const Dtype dtype = to_dtype(call, call->args[1]);
  /* A literal beyond 64 bits would come by way of a float, and might be rounded into range. */
  const bool huge = x.kind == OPERAND_NUMBER && number_is_exact(x.number) &&
                    dtype_is(dtype, KINDS_INTEGER) &&
                    dtype_is(to_tensor(call, x).dtype, KIND_FLOAT);
  if (huge && call->overflow == OVERFLOW_WRAP)
    x.number = number_integer((uint64_t)x.number.integer);
  const bool as_it_is = x.kind == OPERAND_NODATA || (huge && call->overflow == OVERFLOW_ERROR);
  return operand_of_tensor(
      to_tensor_of(call, as_it_is ? x : operand_of_tensor(to_tensor(call, x)), dtype));
}

static Operand lower_is_valid(Call *call) {
  const Tensor x = to_tensor(call, call->args[0]);
  Tensor result = tensor_of(GRAPHRUN_BOOL, x.shape, (Parts){x.valid});
  if (!is_constant(call->program, x.valid)) result.fault = x.fault; /* it may be the reason */
  return operand_of_tensor(result);
}

/* ---- isin ------------------------------------------------------------------------------------ */

enum { MOST_COMPARED = 24 };

static int compare_numbers(const void *left, const void *right) {
  const Number *a = left, *b = right;
  if (number_is_exact(*a)) return (a->integer > b->integer) - (a->integer < b->integer);
  return (a->real > b->real) - (a->real < b->real);
}

/* The members of a constant set of reals, in order. */
typedef struct Members {
  Number *numbers;
  int64_t count;
  Tensor table; /* if there are too many to compare */
} Members;

static const Members *sort_members(Call *call, const Data *data, int64_t count, Dtype dtype) {
  Members *members = ARENA_NEW(call->program->arena, Members, 1);
  Number *numbers = members->numbers = ARENA_NEW(call->program->arena, Number, count);
  for (int64_t i = 0; i < count; i++) {
    const Number member = scalar_to_number(scalar_load(data->bytes, i, dtype), dtype);
    if (!isnan(member.real)) numbers[members->count++] = member;
  }
  qsort(numbers, (size_t)members->count, sizeof *numbers, compare_numbers);
  if (members->count > MOST_COMPARED)
    members->table =
        constant_tensor(call, "set", numbers, members->count, dtype, &(Shape){1, {members->count}});
  return members;
}

/* Null if it is not such a set. */
static const Members *members_of(Call *call, Tensor set) {
  Program *p = call->program;
  const Value *value = value_of(p, set.parts.re);
  const Data *data = value->kind == VALUE_INPUT ? value->detail : nullptr;
  if (!data || !data->bytes || set.parts.im || value->dtype != set.dtype) return nullptr;
  const Members *members = *program_note(p, data);
  if (!members) members = sort_members(call, data, shape_count(value->shape), set.dtype);
  *program_note(p, data) = members;
  return members->count ? members : nullptr;
}

/* A binary search without branches: halves the candidates until one is left to compare. */
static Operand search_members(Call *call, Operand x, Tensor table, int64_t count) {
  Program *p = call->program;
  Tensor low =
      tensor_of(GRAPHRUN_INT64, p->scalar, (Parts){integer_constant(p, GRAPHRUN_INT64, 0)});
  for (; count > 1; count -= count / 2) {
    Tensor middle = low;
    middle.parts.re = add(p, low.parts.re, integer_like(p, low.parts.re, count / 2));
    const Operand member =
        operand_of_tensor(tensor_take(call, table, operand_of_tensor(middle), 0));
    const Tensor reached = apply_binary(call, "less_equal", member, x).tensor;
    low.shape = reached.shape;
    low.parts.re = choose(p, reached.parts.re, middle.parts.re, low.parts.re);
  }
  return apply_binary(call, "equal", x,
                      operand_of_tensor(tensor_take(call, table, operand_of_tensor(low), 0)));
}

/* Compares every element with every member, along a new first axis. */
static Operand compare_with_all(Call *call, Tensor x, Tensor set) {
  x.fault = VALUE_FALSE; /* `any` would insist on it, though a `where` may yet discard it */
  set = tensor_reshape(call->program, set, &(Shape){1, {shape_count(set.shape)}});
  for (int axis = 0; axis < x.shape->rank; axis++) set = tensor_insert_axis(call, set, 1, 1);
  Operand same = apply_binary(call, "equal", operand_of_tensor(x), operand_of_tensor(set));
  same.tensor.parts.re = both(call->program, same.tensor.parts.re, same.tensor.valid);
  same.tensor.valid = VALUE_TRUE;
  const Operand args[] = {same, operand_of_number(number_integer(0))};
  return op_apply(call->program, call->overflow, "any", args, (const char *[]){nullptr, "axis"}, 2);
}

/* An integer member is tested in x's own type, which is narrower than a list's int64. */
static Operand compare_with_each(Call *call, Tensor x, const Number *members, int64_t count,
                                 Dtype dtype) {
  Operand found = operand_of_number(number_bool(false));
  for (int64_t i = 0; i < count; i++) {
    Operand member = operand_of_number(members[i]);
    if (!dtype_is(x.dtype, KINDS_EXACT) || !dtype_is(dtype, KINDS_EXACT))
      member = operand_of_tensor(to_tensor_of(call, member, dtype));
    found = apply_binary(call, "logical_or", found,
                         apply_binary(call, "equal", operand_of_tensor(x), member));
  }
  return found;
}

static Operand lower_isin(Call *call) {
  const Tensor x = to_tensor(call, call->args[0]), set = to_tensor(call, call->args[1]);
  program_require(call->program, set.fault, set.shape);
  const Members *members = set.valid == VALUE_TRUE ? members_of(call, set) : nullptr;
  Operand found;
  if (!members || x.parts.im)
    found = compare_with_all(call, x, set);
  else if (members->count <= MOST_COMPARED)
    found = compare_with_each(call, x, members->numbers, members->count, set.dtype);
  else
    found = search_members(call, operand_of_tensor(x), members->table, members->count);
  if (to_flag(call, call->args[2], "invert")) found = apply_unary(call, "logical_not", found);
  return operand_of_tensor(derive(call, GRAPHRUN_BOOL, found.tensor.parts, &x, 1));
}

const Op choice_ops[] = {
    {"where", "condition, a, b", KINDS_ALL, .lower = lower_where},
    {"clip", "x, min=None, max=None", KINDS_ALL, .lower = lower_clip},
    {"isin", "x, values, invert=False", KINDS_ALL, .lower = lower_isin},
    {"is_valid", "x", KINDS_ALL, .lower = lower_is_valid},
    {"astype", "x, dtype", KINDS_ALL, .lower = lower_astype},
    {},
};
