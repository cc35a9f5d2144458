/* Reductions, as a few folds along one axis each. Which folds, and so the order of the additions,
 * depends on nothing but the type, the shape and the axes. */
#include <math.h>

#include "ops/expansion.h"
#include "ops/loops.h"
#include "ops/ranges.h"
#include "ops/truth.h"

enum {
  SHORT_AXIS = MAX_LANES, /* up to this size, an axis is written out as its slices */
  MOST_SLICES = 16,       /* but only to so many copies of what feeds it */
  LONG_AXIS = 64,
  HALVINGS = 3, /* in one stage of a complex reduction: more rows would not share the L1 cache */
  CHUNK_ELEMENTS = 1 << 16, /* a fold's unit of parallel work, within these limits on its length */
  SHORTEST_CHUNK = 256,
  LONGEST_CHUNK = 1 << 14,
  MOST_PARTIAL_ROWS = 128, /* so that more rows take no more memory */
  WIDE_ROW = 32 /* elements after the axis that fill vectors without running totals side by side */
};

typedef struct Reduction {
  Call *call;
  Program *program;
  Tensor x;
  uint32_t axes;
  int64_t count; /* of the elements behind each result */
  Shape kept;    /* the result's shape with keepdims */
  bool decisive; /* see program_fold */
} Reduction;

static Reduction start_reduction(Call *call) {
  Reduction r = {call, call->program, to_tensor(call, call->args[0]), .count = 1};
  r.kept = *r.x.shape;
  const bool all = call->args[1].kind == OPERAND_NONE;
  const Shape named = all ? r.kept : to_integers(call, call->args[1], "an axis");
  for (int i = 0; i < named.rank; i++) {
    const int axis =
        all ? i : to_axis(call, operand_of_number(number_integer(named.dims[i])), r.kept.rank);
    if (r.axes >> axis & 1) refuse(call, "axis %d is named twice", axis);
    r.axes |= UINT32_C(1) << axis;
    r.count *= r.kept.dims[axis];
    r.kept.dims[axis] = 1;
  }
  program_require(r.program, r.x.fault, r.x.shape);
  r.x.fault = VALUE_FALSE;
  return r;
}

/* The narrowest type in which a sum of `count` such values is safe, up to `total`. */
static Dtype partial_dtype(Program *p, Primitive primitive, ValueId x, int64_t count, Dtype total) {
  if (primitive != PRIMITIVE_ADD || !dtype_is(total, KINDS_INTEGER)) return total;
  const Interval sums = range_combine(PRIMITIVE_MULTIPLY, range_of(p, x), (Interval){0, count});
  for (int size = dtype_size(dtype_of_value(p, x)); size < dtype_size(total); size *= 2)
    if (range_fits(sums, dtype_of(dtype_table[total].kind, size)))
      return dtype_of(dtype_table[total].kind, size);
  return total;
}

static Tensor fold_slices(Program *p, Primitive primitive, Tensor x, int axis, Dtype total) {
  const int64_t size = x.shape->dims[axis];
  x.parts.re = program_cast(p, x.parts.re, partial_dtype(p, primitive, x.parts.re, size, total));
  Tensor result = tensor_slice(p, x, axis, 0, 1, 1);
  for (int64_t i = 1; i < size; i++)
    result.parts.re =
        binary(p, primitive, result.parts.re, tensor_slice(p, x, axis, i, 1, 1).parts.re);
  return result;
}

static int64_t row_after(const Shape *shape, int axis) {
  int64_t row = 1;
  while (++axis < shape->rank) row *= shape->dims[axis];
  return row;
}

static Tensor fold_chunks(const Reduction *r, Primitive primitive, Tensor x, int axis,
                          Dtype total) {
  Program *p = r->program;
  const int64_t size = x.shape->dims[axis];
  const int64_t row = row_after(x.shape, axis);
  int64_t chunk = clamp64(CHUNK_ELEMENTS / row, SHORTEST_CHUNK, LONGEST_CHUNK);
  if (row >= SHORTEST_CHUNK) chunk = max64(chunk, size / MOST_PARTIAL_ROWS);
  chunk = min64(round_up(chunk, SHORTEST_CHUNK), size);
  const int lanes = row < WIDE_ROW && size >= LONG_AXIS ? FOLD_LANES : 1;
  const ValueId terms =
      program_cast(p, x.parts.re, partial_dtype(p, primitive, x.parts.re, chunk, total));
  Shape shape = *x.shape;
  shape.dims[axis] = divide_up(size, chunk);
  x.parts.re =
      program_fold(p, primitive, terms, (Folding){x.shape, chunk, axis, lanes}, r->decisive);
  x.shape = program_shape(p, &shape);
  return x;
}

/* The longest of the axes still to reduce, or -1. But the last is taken whenever it is very long,
 * and passed over for any long one before: rows are quicker added up than summed one by one. */
static int axis_to_fold(const Shape *shape, uint32_t axes) {
  enum { LONG_ROW = 4096 };
  int best = -1;
  for (int axis = 0; axis < shape->rank; axis++) {
    const int64_t size = shape->dims[axis], rival = best < 0 ? 1 : shape->dims[best];
    const bool better = axis < shape->rank - 1
                            ? size > rival
                            : size >= LONG_ROW || (size > rival && rival < LONG_AXIS);
    if ((axes >> axis & 1) && better) best = axis;
  }
  return best;
}

/* The slices of the last axis must be the lanes of a record, or each would be copied apart. */
static int axis_to_slice(const Reduction *r, const Shape *shape, int64_t slices) {
  const int parts = r->x.parts.im ? 2 : 1;
  for (int axis = shape->rank - 1; axis >= 0; axis--) {
    const int64_t size = shape->dims[axis];
    if ((r->axes >> axis & 1) && size > 1 && size <= SHORT_AXIS && size * slices <= MOST_SLICES &&
        (row_after(shape, axis) > 1 || lanes_can_interleave(size * parts)))
      return axis;
  }
  return -1;
}

/* Reduces the valid elements of a value, in the type `total`, to the shape `kept`. */
static ValueId reduce(const Reduction *r, Primitive primitive, ValueId value, Dtype total) {
  Program *p = r->program;
  const ValueId identity = program_constant(p, total, primitive_identity(primitive, total));
  if (shape_count(r->x.shape) == 0) return identity;
  const Dtype own = dtype_of_value(p, value);
  value =
      choose(p, r->x.valid, value, program_constant(p, own, primitive_identity(primitive, own)));
  const bool idempotent = primitive == PRIMITIVE_MAXIMUM || primitive == PRIMITIVE_MINIMUM;
  if (is_constant(p, value) && (idempotent || program_cast(p, value, total) == identity))
    return program_cast(p, value, total);

  Tensor x = tensor_of(own, r->x.shape, (Parts){value});
  int64_t slices = 1;
  for (int axis; (axis = axis_to_fold(x.shape, r->axes)) >= 0;) {
    const int sliced = x.shape->dims[axis] < LONG_AXIS ? axis_to_slice(r, x.shape, slices) : -1;
    slices = sliced < 0 ? 1 : slices * x.shape->dims[sliced];
    x = sliced < 0 ? fold_chunks(r, primitive, x, axis, total)
                   : fold_slices(p, primitive, x, sliced, total);
  }
  value = program_cast(p, x.parts.re, total);
  return primitive == PRIMITIVE_ADD ? add(p, value, identity) : value; /* no sum is -0 */
}

static ValueId reduce_exact(const Reduction *r, Primitive primitive) {
  Program *p = r->program;
  const ValueId x = r->x.parts.re, integer = integer_behind(p, x);
  if (!value_is(p, x, KIND_BOOL)) return reduce(r, primitive, x, dtype_of_value(p, x));
  Reduction of_truths = *r;
  of_truths.decisive = shape_count(&r->kept) == 1;
  const ValueId bits = bits_as(p, integer ? integer : x, KIND_UNSIGNED);
  return truth_of(p, reduce(&of_truths, primitive, bits, dtype_of_value(p, bits)));
}

static Operand finish_reduction(const Reduction *r, Dtype dtype, Parts parts) {
  Program *p = r->program;
  Tensor result = tensor_of(dtype, program_shape(p, &r->kept), parts);
  if (r->x.valid != VALUE_TRUE)
    result.valid = reduce(r, PRIMITIVE_MAXIMUM, VALUE_TRUE, GRAPHRUN_BOOL);
  result = derive(r->call, dtype, parts, &result, 1);
  if (to_flag(r->call, r->call->args[2], "keepdims")) return operand_of_tensor(result);
  Shape shape = {};
  for (int axis = 0; axis < r->kept.rank; axis++)
    if (!(r->axes >> axis & 1)) shape.dims[shape.rank++] = r->kept.dims[axis];
  return operand_of_tensor(tensor_reshape(p, result, &shape));
}

/* A complex product or extreme has no primitive to fold by, so it pairs halves of the axis with
 * the op itself until one element is left. */
static Parts reduce_by_halves(const Reduction *r, const char *op, Number identity) {
  Call *call = r->call;
  Program *p = r->program;
  const Tensor filler = to_tensor_of(call, operand_of_number(identity), GRAPHRUN_COMPLEX128);
  Tensor x = tensor_cast(call, r->x, GRAPHRUN_COMPLEX128);
  x = tensor_of(x.dtype, x.shape, choose_parts(p, x.valid, x.parts, filler.parts));
  if (shape_count(x.shape) == 0) x = filler;
  for (int axis, halvings = 0; (axis = axis_to_fold(x.shape, r->axes)) >= 0;) {
    Operand odd[64];
    int odd_count = 0;
    for (int64_t size; (size = x.shape->dims[axis]) > 1; halvings++) {
      if (halvings && halvings % HALVINGS == 0 && !is_constant(p, x.parts.re) &&
          !is_constant(p, x.parts.im))
        p->values[x.parts.re].is_kept = p->values[x.parts.im].is_kept = true;
      if (size % 2) odd[odd_count++] = operand_of_tensor(tensor_slice(p, x, axis, size - 1, 1, 1));
      /* Long rows pair with their neighbours, and so stay with the thread that has them. */
      const int64_t step = row_after(x.shape, axis) >= WIDE_ROW ? 2 : 1;
      x = apply_binary(
              call, op, operand_of_tensor(tensor_slice(p, x, axis, 0, size / 2, step)),
              operand_of_tensor(tensor_slice(p, x, axis, step == 2 ? 1 : size / 2, size / 2, step)))
              .tensor;
    }
    while (odd_count) x = apply_binary(call, op, operand_of_tensor(x), odd[--odd_count]).tensor;
  }
  return tensor_cast(call, x, r->x.dtype).parts;
}

/* ---- sum, prod and mean ---------------------------------------------------------------------- */

static Dtype integer_total_dtype(Dtype dtype) {
  return dtype_is(dtype, KIND_UNSIGNED) ? GRAPHRUN_UINT64 : GRAPHRUN_INT64;
}

static bool sum_always_fits(const Reduction *r) {
  const Interval range = range_of(r->program, r->x.parts.re);
  return range_fits(range_combine(PRIMITIVE_MULTIPLY, range, (Interval){0, r->count}),
                    integer_total_dtype(r->x.dtype));
}

/* A total that wrapped is off by 2^64 or more, which the same total in float64 shows. */
static ValueId integer_total(const Reduction *r, Primitive primitive) {
  Program *p = r->program;
  const ValueId x = r->x.parts.re,
                wrapped = reduce(r, primitive, x, integer_total_dtype(r->x.dtype));
  const bool safe = primitive == PRIMITIVE_ADD ? sum_always_fits(r) : r->x.dtype == GRAPHRUN_BOOL;
  if (safe || r->call->overflow == OVERFLOW_WRAP) return wrapped;
  const ValueId estimate = reduce(r, primitive, x, GRAPHRUN_FLOAT64);
  const ValueId gap = subtract(p, estimate, program_cast(p, wrapped, GRAPHRUN_FLOAT64));
  return settle_overflow(r->call, FAULT_TOTAL, wrapped,
                         less(p, float_like(p, gap, 0x1p63), magnitude(p, gap)),
                         is_negative(p, estimate), estimate, NO_VALUE);
}

/* Reduces one part in float64, divides it, and rounds once. */
static ValueId float_total(const Reduction *r, Primitive primitive, ValueId part, ValueId divisor) {
  Program *p = r->program;
  if (!part) return NO_VALUE;
  const Dtype dtype = dtype_part(r->x.dtype);
  ValueId total = reduce(r, primitive, widen(p, part, dtype), GRAPHRUN_FLOAT64);
  if (divisor) total = divide(p, total, divisor);
  return held_dtype(dtype) == dtype ? program_cast(p, total, dtype) : narrow(p, total, dtype);
}

static Operand finish_float_total(const Reduction *r, Primitive primitive, ValueId divisor) {
  return finish_reduction(r, r->x.dtype,
                          (Parts){float_total(r, primitive, r->x.parts.re, divisor),
                                  float_total(r, primitive, r->x.parts.im, divisor)});
}

static Operand lower_total(Call *call) {
  const Reduction r = start_reduction(call);
  const Primitive primitive = call->op->primitive;
  if (dtype_is(r.x.dtype, KINDS_EXACT))
    return finish_reduction(&r, integer_total_dtype(r.x.dtype),
                            (Parts){integer_total(&r, primitive)});
  if (r.x.parts.im && primitive == PRIMITIVE_MULTIPLY)
    return finish_reduction(&r, r.x.dtype, reduce_by_halves(&r, "multiply", number_integer(1)));
  return finish_float_total(&r, primitive, NO_VALUE);
}

static Operand lower_mean(Call *call) {
  const Reduction r = start_reduction(call);
  Program *p = call->program;
  const ValueId count =
      program_cast(p,
                   r.x.valid == VALUE_TRUE ? integer_constant(p, GRAPHRUN_INT64, r.count)
                                           : reduce(&r, PRIMITIVE_ADD, VALUE_TRUE, GRAPHRUN_INT64),
                   GRAPHRUN_FLOAT64);
  if (dtype_is(r.x.dtype, KINDS_INEXACT)) return finish_float_total(&r, PRIMITIVE_ADD, count);
  const Dtype total = sum_always_fits(&r) ? integer_total_dtype(r.x.dtype) : GRAPHRUN_FLOAT64;
  const ValueId sum = reduce(&r, PRIMITIVE_ADD, r.x.parts.re, total);
  return finish_reduction(&r, GRAPHRUN_FLOAT64,
                          (Parts){divide(p, program_cast(p, sum, GRAPHRUN_FLOAT64), count)});
}

/* ---- min, max, any and all ------------------------------------------------------------------- */

/* Sorts floats as integers, shifted round so that every NaN lies at the end that wins. The result
 * then does not depend on the order, even between the two zeros. */
static ValueId float_extreme(const Reduction *r, Primitive primitive) {
  static const int fraction_bits[DTYPE_COUNT] = {[GRAPHRUN_FLOAT16] = 10,
                                                 [GRAPHRUN_BFLOAT16] = 7,
                                                 [GRAPHRUN_FLOAT32] = 23,
                                                 [GRAPHRUN_FLOAT64] = 52};
  Program *p = r->program;
  const Wide nans = ((Wide)1 << fraction_bits[r->x.dtype]) - 1;
  const ValueId bits = bits_as(p, r->x.parts.re, KIND_SIGNED);
  const ValueId shift = integer_like(p, bits, primitive == PRIMITIVE_MAXIMUM ? -nans : nans);
  const ValueId key =
      reduce(r, primitive, binary(p, PRIMITIVE_SORT_KEY, bits, shift), dtype_of_value(p, bits));
  return program_bitcast(p,
                         binary(p, PRIMITIVE_SORT_KEY, subtract(p, key, shift), zero_like(p, key)),
                         held_dtype(r->x.dtype));
}

static Operand lower_extreme(Call *call) {
  const Reduction r = start_reduction(call);
  const Primitive primitive = call->op->primitive;
  const bool highest = primitive == PRIMITIVE_MAXIMUM;
  if (r.count == 0) refuse(call, "%s of no elements has no value", call->op->name);
  const double losing = highest ? -INFINITY : INFINITY;
  Parts parts = {NO_VALUE};
  if (r.x.parts.im)
    parts = reduce_by_halves(&r, highest ? "maximum" : "minimum",
                             (Number){0, losing, losing, KIND_COMPLEX});
  else if (dtype_is(r.x.dtype, KIND_FLOAT))
    parts.re = float_extreme(&r, primitive);
  else
    parts.re = reduce_exact(&r, primitive);
  return finish_reduction(&r, r.x.dtype, parts);
}

static Operand lower_logical(Call *call) {
  call->args[0] = operand_of_tensor(to_tensor_of(call, call->args[0], GRAPHRUN_BOOL));
  const Reduction r = start_reduction(call);
  return finish_reduction(&r, GRAPHRUN_BOOL, (Parts){reduce_exact(&r, call->op->primitive)});
}

static const char parameters[] = "x, *, axis=None, keepdims=False";

const Op reduction_ops[] = {
    {"sum", parameters, KINDS_ALL, .primitive = PRIMITIVE_ADD, .lower = lower_total},
    {"prod", parameters, KINDS_ALL, .primitive = PRIMITIVE_MULTIPLY, .lower = lower_total},
    {"mean", parameters, KINDS_ALL, .lower = lower_mean},
    {"min", parameters, KINDS_ALL, .primitive = PRIMITIVE_MINIMUM, .lower = lower_extreme},
    {"max", parameters, KINDS_ALL, .primitive = PRIMITIVE_MAXIMUM, .lower = lower_extreme},
    {"any", parameters, KINDS_ALL, .primitive = PRIMITIVE_MAXIMUM, .lower = lower_logical},
    {"all", parameters, KINDS_ALL, .primitive = PRIMITIVE_MINIMUM, .lower = lower_logical},
    {},
};
