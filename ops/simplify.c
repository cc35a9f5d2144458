#include "ops/simplify.h"

#include <math.h>

#include "ops/ranges.h"
#include "ops/truth.h"
#include "ops/values.h"

/* A constant goes last; otherwise the earlier value goes first, which also makes the first fault
 * that an explanation meets the one that happened first. */
static void order_operands(const Program *p, ValueId *operands) {
  const ValueId a = operands[0], b = operands[1];
  if (is_constant(p, a) == is_constant(p, b) ? a > b : is_constant(p, a))
    operands[0] = b, operands[1] = a;
}

/* Fills a concatenation's invalid elements piece by piece, so that each piece can still go straight
 * to its output. */
static ValueId fill_pieces(Program *p, ValueId x, ValueId filler, ValueId valid) {
  const Value *values = value_of(p, x), *flags = value_of(p, valid);
  if (values->kind != VALUE_JOIN || flags->kind != VALUE_JOIN) return NO_VALUE;
  Join join = *(const Join *)values->detail;
  const Join *validity = flags->detail;
  if (join.shapes != validity->shapes) return NO_VALUE;
  ValueId *pieces = ARENA_NEW(p->arena, ValueId, join.count);
  for (int i = 0; i < join.count; i++)
    pieces[i] = choose(p, validity->pieces[i], join.pieces[i], filler);
  join.pieces = pieces;
  return program_join(p, join, values->shape);
}

static ValueId simplify_select(Program *p, ValueId a, ValueId b, ValueId condition) {
  if (condition == VALUE_TRUE || a == b) return a;
  if (condition == VALUE_FALSE) return b;
  if (b == VALUE_FALSE) return both(p, condition, a);
  if (a == VALUE_TRUE) return either(p, condition, b);
  if (a == VALUE_FALSE) return both(p, negation(p, condition), b);
  if (b == VALUE_TRUE) return either(p, negation(p, condition), a);
  const ValueId filled = is_constant(p, b) ? fill_pieces(p, a, b, condition) : NO_VALUE;
  const ValueId integer = integer_behind(p, condition); /* a choice takes any byte but 0 as true */
  if (filled || !integer || dtype_size(dtype_of_value(p, integer)) > 1 || value_is(p, a, KIND_BOOL))
    return filled;
  return choose(p, bits_as(p, integer, KIND_UNSIGNED), a, b);
}

static ValueId simplify_negation(Program *p, const Value *x) {
  if (x->kind != VALUE_PRIMITIVE) return NO_VALUE;
  const ValueId a = x->operands[0], b = x->operands[1];
  const bool ordered = dtype_is(dtype_of_value(p, a), KINDS_EXACT);
  switch (x->primitive) {
  case PRIMITIVE_XOR: return b == VALUE_TRUE ? a : NO_VALUE;
  case PRIMITIVE_EQUAL: return not_equal(p, a, b);
  case PRIMITIVE_NOT_EQUAL: return equal(p, a, b);
  case PRIMITIVE_LESS: return ordered ? less_equal(p, b, a) : NO_VALUE;
  case PRIMITIVE_LESS_EQUAL: return ordered ? less(p, b, a) : NO_VALUE;
  default: return NO_VALUE;
  }
}

static ValueId simplify_shift(Program *p, Primitive primitive, ValueId a, Wide count) {
  const Dtype dtype = dtype_of_value(p, a);
  const int bits = dtype_bits(dtype);
  if (count >= 0 && count < bits)
    return primitive == PRIMITIVE_SHIFT_LEFT ? shift_left(p, a, (int)count)
                                             : shift_right(p, a, (int)count);
  const bool fills_with_sign = primitive == PRIMITIVE_SHIFT_RIGHT && dtype_is(dtype, KIND_SIGNED);
  return fills_with_sign ? shift_right(p, a, bits - 1) : integer_like(p, a, 0);
}

static ValueId simplify_integer_by_constant(Program *p, Primitive primitive, ValueId a, ValueId b) {
  const Dtype dtype = dtype_of_value(p, a);
  const Wide k = constant_of(p, b).integer;
  const Interval range = range_of(p, a);
  const bool all_ones = k == (dtype_is(dtype, KIND_SIGNED) ? -1 : dtype_highest(dtype));
  const bool covers = (k & (k + 1)) == 0 && range.low >= 0 && range.high <= k;
  switch (primitive) {
  case PRIMITIVE_XOR:
    if (b == VALUE_TRUE) return simplify_negation(p, value_of(p, a));
    return k == 0 ? a : NO_VALUE;
  case PRIMITIVE_ADD:
  case PRIMITIVE_SUBTRACT:
  case PRIMITIVE_SHIFT_LEFT_BY:
  case PRIMITIVE_SHIFT_RIGHT_BY: return k == 0 ? a : NO_VALUE;
  case PRIMITIVE_OR: return k == 0 ? a : all_ones ? b : NO_VALUE;
  case PRIMITIVE_AND: return all_ones || covers ? a : k == 0 ? b : NO_VALUE;
  case PRIMITIVE_MULTIPLY:
    return k > 0 && (k & (k - 1)) == 0 ? shift_left(p, a, bit_length((uint64_t)k) - 1) : NO_VALUE;
  case PRIMITIVE_MAXIMUM: return range.low >= k ? a : NO_VALUE;
  case PRIMITIVE_MINIMUM: return range.high <= k ? a : NO_VALUE;
  case PRIMITIVE_NOT_EQUAL: return b == VALUE_FALSE ? a : NO_VALUE;
  case PRIMITIVE_SHIFT_LEFT:
  case PRIMITIVE_SHIFT_RIGHT: return simplify_shift(p, primitive, a, k);
  default: return NO_VALUE;
  }
}

static ValueId simplify_float_by_constant(Program *p, Primitive primitive, ValueId a, double k) {
  int exponent;
  if (primitive == PRIMITIVE_MULTIPLY && k == 1) return a;
  if (primitive == PRIMITIVE_MAXIMUM && fabs(k) > 0)
    return binary(p, PRIMITIVE_AT_LEAST, a, float_like(p, a, k));
  if (primitive == PRIMITIVE_MINIMUM && fabs(k) > 0)
    return binary(p, PRIMITIVE_AT_MOST, a, float_like(p, a, k));
  if (primitive == PRIMITIVE_DIVIDE && fabs(frexp(k, &exponent)) == 0.5 && abs64(exponent) < 100)
    return multiply(p, a, float_like(p, a, 1 / k));
  return NO_VALUE;
}

/* Between two ops on 16-bit floats, a value is rounded where it is, and never narrowed. */
static ValueId simplify_unary(Program *p, Primitive primitive, const Value *operand) {
  static const struct {
    Primitive to, from, round;
  } halves[] = {{PRIMITIVE_TO_FLOAT16, PRIMITIVE_FROM_FLOAT16, PRIMITIVE_ROUND_FLOAT16},
                {PRIMITIVE_TO_BFLOAT16, PRIMITIVE_FROM_BFLOAT16, PRIMITIVE_ROUND_BFLOAT16}};
  if (operand->kind != VALUE_PRIMITIVE) return NO_VALUE;
  const Primitive inner = operand->primitive;
  const ValueId x = operand->operands[0];
  for (int i = 0; i < COUNT_OF(halves); i++) {
    if (primitive == halves[i].to && inner == halves[i].from) return x;
    if (primitive == halves[i].to && inner == halves[i].round) return unary(p, primitive, x);
    if (primitive == halves[i].from && inner == halves[i].to) return unary(p, halves[i].round, x);
    if (primitive == halves[i].to && (inner == PRIMITIVE_ABS || inner == PRIMITIVE_NEGATE) &&
        is_primitive(p, x, halves[i].from)) {
      const ValueId bits = value_of(p, x)->operands[0];
      return inner == PRIMITIVE_ABS ? both(p, bits, integer_like(p, bits, 0x7fff))
                                    : differing(p, bits, integer_like(p, bits, 0x8000));
    }
  }
  return primitive == PRIMITIVE_NEGATE && inner == primitive ? x : NO_VALUE;
}

static bool is_negated(const Program *p, ValueId x) {
  return is_primitive(p, x, PRIMITIVE_NEGATE);
}

/* Moves a negation outwards until a sum absorbs it, so that a conjugate costs nothing. */
static ValueId absorb_negation(Program *p, Primitive primitive, ValueId a, ValueId b) {
  if (primitive != PRIMITIVE_SUBTRACT && is_negated(p, a)) {
    const ValueId other = b;
    b = a, a = other;
  }
  if (!is_negated(p, b)) return NO_VALUE;
  b = value_of(p, b)->operands[0];
  if (primitive == PRIMITIVE_MULTIPLY) return negate(p, multiply(p, a, b));
  return primitive == PRIMITIVE_ADD ? subtract(p, a, b) : add(p, a, b);
}

ValueId simplify_primitive(Program *p, Value *value) {
  const Primitive primitive = value->primitive;
  const Dtype dtype = dtype_of_value(p, value->operands[0]);
  if (primitive_commutes(primitive, dtype)) order_operands(p, value->operands);
  const ValueId a = value->operands[0], b = value->operands[1];
  if (primitive == PRIMITIVE_SELECT) return simplify_select(p, a, b, value->operands[CONDITION]);
  if (!b) return simplify_unary(p, primitive, value_of(p, a));
  if ((primitive == PRIMITIVE_AND || primitive == PRIMITIVE_OR) && !is_constant(p, b))
    return a == b ? a : merge_truths(p, primitive, a, b);
  if (dtype == GRAPHRUN_BOOL && primitive == PRIMITIVE_MAXIMUM) return either(p, a, b);
  if (dtype == GRAPHRUN_BOOL && primitive == PRIMITIVE_MINIMUM) return both(p, a, b);
  if (is_constant(p, b))
    return dtype_is(dtype, KINDS_EXACT)
               ? simplify_integer_by_constant(p, primitive, a, b)
               : simplify_float_by_constant(p, primitive, a, constant_of(p, b).real);
  const bool arithmetic = primitive == PRIMITIVE_ADD || primitive == PRIMITIVE_SUBTRACT ||
                          primitive == PRIMITIVE_MULTIPLY;
  return arithmetic && dtype_is(dtype, KIND_FLOAT) ? absorb_negation(p, primitive, a, b) : NO_VALUE;
}
