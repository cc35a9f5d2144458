/* Arithmetic on real numbers. Integers go on to integer.c, and complex numbers to complex.c. */
#include <math.h>

#include "ops/expansion.h"

static bool is_float(const Call *call, ValueId x) {
  return value_is(call->program, x, KIND_FLOAT);
}

static ValueId combine(Call *call, Primitive primitive, ValueId a, ValueId b) {
  Program *p = call->program;
  if (is_float(call, a)) return binary(p, primitive, a, b);
  if (value_is(p, a, KIND_BOOL))
    return primitive == PRIMITIVE_ADD ? either(p, a, b) : both(p, a, b);
  return integer_combine(call, primitive, a, b);
}

static ValueId real_combine(Call *call, const ValueId *x) {
  return combine(call, call->op->primitive, x[0], x[1]);
}

static ValueId real_square(Call *call, const ValueId *x) {
  return combine(call, PRIMITIVE_MULTIPLY, x[0], x[0]);
}

static ValueId real_negative(Call *call, const ValueId *x) {
  return is_float(call, x[0]) ? negate(call->program, x[0]) : integer_negate(call, x[0]);
}

static Operand lower_positive(Call *call) {
  to_tensor(call, call->args[0]); /* refuses what is no number */
  return call->args[0];
}

static ValueId real_sign(Call *call, const ValueId *x) {
  Program *p = call->program;
  const ValueId zero = zero_like(p, x[0]), one = integer_like(p, x[0], 1);
  if (value_is(p, x[0], KIND_UNSIGNED)) return minimum(p, x[0], one);
  if (!is_float(call, x[0])) return minimum(p, maximum(p, x[0], negate(p, one)), one);
  return choose(p, less(p, zero, magnitude(p, x[0])), with_sign_of(p, one, x[0]),
                magnitude(p, x[0]));
}

static ValueId real_reciprocal(Call *call, const ValueId *x) {
  Program *p = call->program;
  const ValueId one = integer_like(p, x[0], 1), zero = zero_like(p, x[0]);
  if (is_float(call, x[0])) return divide(p, one, x[0]);
  if (call->overflow == OVERFLOW_ERROR)
    raise_fault(call, FAULT_DIVISION, dtype_of_value(p, one), is_zero(p, x[0]), x[0], NO_VALUE);
  return choose(p, is_outside(p, x[0], -1, 1), zero, x[0]);
}

static ValueId real_fmod(Call *call, const ValueId *x) {
  return is_float(call, x[0]) ? binary(call->program, PRIMITIVE_FMOD, x[0], x[1])
                              : integer_fmod(call, x[0], x[1]);
}

/* Whether C's remainder is not zero, and on the other side of it from the divisor. */
static ValueId has_wrong_sign(Program *p, ValueId rest, ValueId divisor) {
  return both(p, not_equal(p, rest, zero_like(p, rest)),
              differing(p, is_negative(p, rest), is_negative(p, divisor)));
}

static ValueId real_remainder(Call *call, const ValueId *x) {
  Program *p = call->program;
  if (!is_float(call, x[0])) return integer_remainder(call, x[0], x[1]);
  const ValueId rest = real_fmod(call, x);
  return choose(p, has_wrong_sign(p, rest, x[1]), add(p, rest, x[1]), with_sign_of(p, rest, x[1]));
}

/* Python's: the quotient that goes with the exact remainder, which floor(a / b) may not be. */
static ValueId real_floor_divide(Call *call, const ValueId *x) {
  Program *p = call->program;
  const ValueId a = x[0], b = x[1];
  if (!is_float(call, a)) return integer_floor_divide(call, a, b);
  const ValueId one = float_like(p, a, 1), rest = real_fmod(call, x), plain = divide(p, a, b);
  ValueId near = divide(p, subtract(p, a, rest), b);
  near = choose(p, has_wrong_sign(p, rest, b), subtract(p, near, one), near);
  ValueId whole = unary(p, PRIMITIVE_FLOOR, near);
  whole = choose(p, less(p, float_like(p, a, 0.5), subtract(p, near, whole)), add(p, whole, one),
                 whole);
  whole = choose(p, is_zero(p, near), with_sign_of(p, zero_like(p, a), plain), whole);
  return choose(p, is_zero(p, b), plain, whole);
}

static bool is_nearly_whole(double x) {
  return fabs(x - rint(x)) < 1e-5;
}

/* Whole numbers often have whole roots and powers, which only the full routine keeps exact. */
static bool is_mild(double exponent) {
  return fabs(exponent) < 6 && !is_nearly_whole(12 * exponent) && !is_nearly_whole(1 / exponent);
}

static ValueId real_power(Call *call, const ValueId *x) {
  Program *p = call->program;
  if (!is_float(call, x[0])) return integer_power(call, x[0], x[1]);
  const bool shortcut = is_constant(p, x[1]) && !is_constant(p, x[0]);
  const double exponent = shortcut ? constant_of(p, x[1]).real : NAN;
  if (exponent == -1) return real_reciprocal(call, x);
  if (exponent == 0) return float_like(p, x[0], 1);
  if (exponent == 0.5) return unary(p, PRIMITIVE_SQRT, x[0]);
  if (exponent == 1) return x[0];
  if (exponent == 2) return real_square(call, x);
  if (exponent == 3) return multiply(p, real_square(call, x), x[0]);
  if (exponent == 4) return real_square(call, (const ValueId[]){real_square(call, x)});
  return binary(p, is_mild(exponent) ? PRIMITIVE_MILD_POW : PRIMITIVE_POW, x[0], x[1]);
}

/* fmax and fmin: a NaN loses. */
static ValueId real_extreme_number(Call *call, const ValueId *x) {
  Program *p = call->program;
  const Primitive plain = call->op->primitive;
  const Primitive on_floats = plain == PRIMITIVE_MAXIMUM ? PRIMITIVE_FMAX : PRIMITIVE_FMIN;
  return binary(p, is_float(call, x[0]) ? on_floats : plain, x[0], x[1]);
}

static Parts pick_extreme(Call *call, const Parts *z, const Parts *if_nan) {
  Program *p = call->program;
  const bool highest = call->op->primitive == PRIMITIVE_MAXIMUM;
  const ValueId first =
      either(p, parts_are_nan(p, *if_nan), complex_precedes(p, z[highest], z[!highest], true));
  return choose_parts(p, first, z[0], z[1]);
}

static Parts complex_extreme(Call *call, const Parts *z) {
  return pick_extreme(call, z, &z[0]);
}

static Parts complex_extreme_number(Call *call, const Parts *z) {
  return pick_extreme(call, z, &z[1]);
}

const Op arithmetic_ops[] = {
    {"add", "a, b", KINDS_ALL, RULE_COMMON, PRIMITIVE_ADD, real_combine, complex_partwise},
    {"subtract", "a, b", KINDS_NUMBER, RULE_COMMON, PRIMITIVE_SUBTRACT, real_combine,
     complex_partwise},
    {"multiply", "a, b", KINDS_ALL, RULE_COMMON, PRIMITIVE_MULTIPLY, real_combine,
     complex_multiply},
    {"divide", "a, b", KINDS_ALL, RULE_DIVIDE, PRIMITIVE_DIVIDE, .complex = complex_divide,
     .aliases = "true_divide"},
    {"floor_divide", "a, b", KINDS_REAL, RULE_NUMBER, .real = real_floor_divide},
    {"remainder", "a, b", KINDS_REAL, RULE_NUMBER, .real = real_remainder, .aliases = "mod"},
    {"fmod", "a, b", KINDS_REAL, RULE_NUMBER, .real = real_fmod},
    {"power", "a, b", KINDS_ALL, RULE_NUMBER, .real = real_power, complex_power, .aliases = "pow"},
    {"maximum", "a, b", KINDS_ALL, RULE_COMMON, PRIMITIVE_MAXIMUM, .complex = complex_extreme},
    {"minimum", "a, b", KINDS_ALL, RULE_COMMON, PRIMITIVE_MINIMUM, .complex = complex_extreme},
    {"fmax", "a, b", KINDS_ALL, RULE_COMMON, PRIMITIVE_MAXIMUM, real_extreme_number,
     complex_extreme_number},
    {"fmin", "a, b", KINDS_ALL, RULE_COMMON, PRIMITIVE_MINIMUM, real_extreme_number,
     complex_extreme_number},
    {"copysign", "a, b", KINDS_REAL, RULE_FLOAT, PRIMITIVE_COPYSIGN},
    {"negative", "x", KINDS_NUMBER, RULE_COMMON, PRIMITIVE_NEGATE, real_negative, complex_partwise},
    {"positive", "x", KINDS_ALL, .lower = lower_positive},
    {"sign", "x", KINDS_NUMBER, RULE_COMMON, .real = real_sign, complex_sign},
    {"square", "x", KINDS_ALL, RULE_NUMBER, .real = real_square, complex_square},
    {"reciprocal", "x", KINDS_ALL, RULE_NUMBER, .real = real_reciprocal, complex_reciprocal},
    {},
};
