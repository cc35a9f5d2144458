/* Complex numbers, as pairs of real values. Arithmetic takes NumPy's steps, so it has NumPy's bits;
 * sqrt, exp and log follow Annex G of the C standard at infinities and NaN. */
#include <float.h>
#include <math.h>

#include "ops/expansion.h"

Parts choose_parts(Program *p, ValueId condition, Parts a, Parts b) {
  return (Parts){choose(p, condition, a.re, b.re),
                 a.im ? choose(p, condition, a.im, b.im) : NO_VALUE};
}

ValueId parts_are_nan(Program *p, Parts z) {
  return z.im ? either(p, is_nan(p, z.re), is_nan(p, z.im)) : is_nan(p, z.re);
}

ValueId complex_precedes(Program *p, Parts a, Parts b, bool or_equals) {
  const ValueId comparable = negation(p, either(p, is_nan(p, a.im), is_nan(p, b.im)));
  const ValueId by_im = or_equals ? less_equal(p, a.im, b.im) : less(p, a.im, b.im);
  return either(p, both(p, less(p, a.re, b.re), comparable), both(p, equal(p, a.re, b.re), by_im));
}

static Parts constant_like(Program *p, Parts like, double re, double im) {
  return (Parts){float_like(p, like.re, re), float_like(p, like.re, im)};
}

static Parts scaled(Program *p, Parts z, ValueId factor) {
  return (Parts){multiply(p, z.re, factor), multiply(p, z.im, factor)};
}

static ValueId modulus(Program *p, Parts z) {
  return binary(p, PRIMITIVE_HYPOT, z.re, z.im);
}

static ValueId both_zero(Program *p, Parts z) {
  return both(p, is_zero(p, z.re), is_zero(p, z.im));
}

Parts complex_partwise(Call *call, const Parts *z) {
  return (Parts){binary(call->program, call->op->primitive, z[0].re, z[1].re),
                 binary(call->program, call->op->primitive, z[0].im, z[1].im)};
}

static Parts product(Program *p, Parts a, Parts b) {
  return (Parts){subtract(p, multiply(p, a.re, b.re), multiply(p, a.im, b.im)),
                 add(p, multiply(p, a.re, b.im), multiply(p, a.im, b.re))};
}

Parts complex_multiply(Call *call, const Parts *z) {
  return product(call->program, z[0], z[1]);
}

Parts complex_square(Call *call, const Parts *z) {
  return product(call->program, z[0], z[0]);
}

/* Smith's method divides through by the divisor's larger part, so that nothing overflows. */
typedef struct Divisor {
  ValueId real_is_larger, ratio, size;
} Divisor;

static Divisor prepare_divisor(Program *p, Parts z) {
  const ValueId real_is_larger = less_equal(p, magnitude(p, z.im), magnitude(p, z.re));
  const Parts sorted = choose_parts(p, real_is_larger, z, (Parts){z.im, z.re});
  const ValueId ratio = divide(p, sorted.im, sorted.re);
  return (Divisor){real_is_larger, ratio, add(p, sorted.re, multiply(p, sorted.im, ratio))};
}

static Parts quotient(Program *p, Parts a, Parts b) {
  const Divisor d = prepare_divisor(p, b);
  const Parts turned = scaled(p, a, d.ratio);
  const Parts top = choose_parts(p, d.real_is_larger,
                                 (Parts){add(p, a.re, turned.im), subtract(p, a.im, turned.re)},
                                 (Parts){add(p, turned.re, a.im), subtract(p, turned.im, a.re)});
  const ValueId by_zero = both_zero(p, b);
  const ValueId scale = divide(p, float_like(p, a.re, 1), d.size);
  return scaled(p, choose_parts(p, by_zero, a, top),
                choose(p, by_zero, float_like(p, a.re, INFINITY), scale));
}

Parts complex_divide(Call *call, const Parts *z) {
  return quotient(call->program, z[0], z[1]);
}

Parts complex_reciprocal(Call *call, const Parts *z) {
  Program *p = call->program;
  const Divisor d = prepare_divisor(p, *z);
  const ValueId one = float_like(p, z->re, 1);
  const Parts top = choose_parts(p, d.real_is_larger, (Parts){one, d.ratio}, (Parts){d.ratio, one});
  return (Parts){
      choose(p, both_zero(p, *z), float_like(p, one, INFINITY), divide(p, top.re, d.size)),
      negate(p, divide(p, top.im, d.size))};
}

/* A power of four, or its root, that brings |z| clear of overflow and of the subnormals. */
static ValueId safe_scale(Program *p, Parts z, double (*of)(double)) {
  const bool single = dtype_of_value(p, z.re) == GRAPHRUN_FLOAT32;
  const ValueId larger = maximum(p, magnitude(p, z.re), magnitude(p, z.im));
  const ValueId huge = less(p, float_like(p, z.re, single ? FLT_MAX / 4 : DBL_MAX / 4), larger);
  const ValueId tiny = less(p, larger, float_like(p, z.re, single ? 0x1p-100 : 0x1p-900));
  return choose(p, huge, float_like(p, z.re, of(0.25)),
                choose(p, tiny, float_like(p, z.re, of(0x1p60)), float_like(p, z.re, of(1))));
}

static double inverse_root(double x) {
  return 1 / sqrt(x);
}

Parts complex_sign(Call *call, const Parts *z) {
  Program *p = call->program;
  const Parts safe = scaled(p, *z, safe_scale(p, *z, fabs));
  const ValueId size = modulus(p, safe), one = float_like(p, size, 1), zero = zero_like(p, size);
  const ValueId re_infinite = is_infinite(p, z->re), im_infinite = is_infinite(p, z->im);
  Parts unit = {divide(p, safe.re, size), divide(p, safe.im, size)};
  unit = choose_parts(p, is_zero(p, size), (Parts){zero, zero}, unit);
  const Parts along_axis = choose_parts(p, re_infinite, (Parts){with_sign_of(p, one, z->re), zero},
                                        (Parts){zero, with_sign_of(p, one, z->im)});
  return choose_parts(p, differing(p, re_infinite, im_infinite), along_axis, unit);
}

Parts complex_sqrt(Call *call, const Parts *z) {
  Program *p = call->program;
  const Parts safe = scaled(p, *z, safe_scale(p, *z, fabs));
  const ValueId half = float_like(p, z->re, 0.5);
  const ValueId mean = multiply(p, add(p, magnitude(p, safe.re), modulus(p, safe)), half);
  const ValueId larger =
      multiply(p, unary(p, PRIMITIVE_SQRT, mean), safe_scale(p, *z, inverse_root));
  const ValueId smaller =
      choose(p, is_zero(p, larger), larger, divide(p, magnitude(p, z->im), add(p, larger, larger)));
  Parts root =
      choose_parts(p, is_negative(p, z->re), (Parts){smaller, larger}, (Parts){larger, smaller});
  root = choose_parts(p, is_infinite(p, z->im), constant_like(p, root, INFINITY, INFINITY), root);
  return (Parts){root.re, with_sign_of(p, root.im, z->im)};
}

static Parts cast_parts(Program *p, Parts z, Dtype part) {
  return (Parts){program_cast(p, z.re, part), program_cast(p, z.im, part)};
}

static Parts turn_by(Program *p, ValueId angle) {
  return (Parts){unary(p, PRIMITIVE_COS, angle), unary(p, PRIMITIVE_SIN, angle)};
}

/* But for the turn, exp and log work in float64 at either width: their several roundings would add
 * up in float32. */
static Parts exponential(Program *p, Parts z) {
  const Parts turn = cast_parts(p, turn_by(p, z.im), GRAPHRUN_FLOAT64);
  z = cast_parts(p, z, GRAPHRUN_FLOAT64);
  /* e^re may overflow though the result does not, so a large factor is applied last. */
  enum { LARGE = 709 };
  const ValueId large = less(p, float_like(p, z.re, LARGE), z.re);
  const ValueId size = unary(p, PRIMITIVE_EXP,
                             choose(p, large, subtract(p, z.re, float_like(p, z.re, LARGE)), z.re));

  Parts result = scaled(p, scaled(p, turn, size),
                        choose(p, large, float_like(p, z.re, exp(LARGE)), float_like(p, z.re, 1)));
  const Parts aimless = {size, choose(p, large, float_like(p, size, NAN), size)};
  result = choose_parts(p, both(p, is_infinite(p, z.re), is_nan(p, turn.re)), aimless, result);
  return (Parts){result.re, choose(p, is_zero(p, z.im), z.im, result.im)};
}

static Parts logarithm(Program *p, Parts z) {
  const bool exact_squares = dtype_of_value(p, z.re) == GRAPHRUN_FLOAT32;
  z = cast_parts(p, z, GRAPHRUN_FLOAT64);
  const ValueId angle = binary(p, PRIMITIVE_ATAN2, z.im, z.re);
  if (exact_squares) return (Parts){unary(p, PRIMITIVE_LOG, modulus(p, z)), angle};
  const ValueId size = modulus(p, scaled(p, z, safe_scale(p, z, fabs)));
  const ValueId far = subtract(p, unary(p, PRIMITIVE_LOG, size), safe_scale(p, z, log));
  /* Near the unit circle, |z|^2 - 1 keeps the digits that |z| has lost. */
  const ValueId one = float_like(p, size, 1), half = float_like(p, size, 0.5);
  const ValueId a = maximum(p, magnitude(p, z.re), magnitude(p, z.im));
  const ValueId b = minimum(p, magnitude(p, z.re), magnitude(p, z.im));
  const ValueId excess =
      add(p, multiply(p, subtract(p, a, one), add(p, a, one)), multiply(p, b, b));
  const ValueId is_near =
      both(p, less(p, negate(p, half), excess), less(p, excess, float_like(p, a, 8)));
  const ValueId near = unary(p, PRIMITIVE_LOG1P, choose(p, is_near, excess, one));
  return (Parts){choose(p, is_near, multiply(p, near, half), far), angle};
}

/* Whether it can only be zero or NaN, as the real part of `2j * pi * x` is. */
static bool vanishes(const Program *p, ValueId x, int depth) {
  if (is_constant(p, x)) return constant_of(p, x).real == 0;
  const Value *value = value_of(p, x);
  if (!depth || value->kind != VALUE_PRIMITIVE) return false;
  const ValueId a = value->operands[0], b = value->operands[1];
  switch (value->primitive) {
  case PRIMITIVE_NEGATE: return vanishes(p, a, depth - 1);
  case PRIMITIVE_MULTIPLY: return vanishes(p, b, depth - 1) || vanishes(p, a, depth - 1);
  case PRIMITIVE_ADD:
  case PRIMITIVE_SUBTRACT: return vanishes(p, b, depth - 1) && vanishes(p, a, depth - 1);
  default: return false;
  }
}

/* The same bits, where the size can only be 1 or NaN. The sums pass that on. */
static Parts pure_turn(Program *p, Parts z) {
  const Parts turn = turn_by(p, z.im);
  return (Parts){add(p, turn.re, z.re), choose(p, is_zero(p, z.im), z.im, add(p, turn.im, z.re))};
}

Parts complex_exp(Call *call, const Parts *z) {
  enum { DEEPEST_SEARCH = 10 };
  Program *p = call->program;
  if (vanishes(p, z->re, DEEPEST_SEARCH)) return pure_turn(p, *z);
  return cast_parts(p, exponential(p, *z), dtype_of_value(p, z->re));
}

Parts complex_log(Call *call, const Parts *z) {
  Program *p = call->program;
  return cast_parts(p, logarithm(p, *z), dtype_of_value(p, z->re));
}

static Parts raise_to_small_integer(Program *p, Parts base, int exponent) {
  const Parts one = constant_like(p, base, 1, 0);
  if (exponent < 0) return quotient(p, one, raise_to_small_integer(p, base, -exponent));
  if (exponent <= 1) return exponent ? base : one;
  const Parts rest = raise_to_small_integer(p, product(p, base, base), exponent / 2);
  return exponent % 2 ? product(p, base, rest) : rest;
}

Parts complex_power(Call *call, const Parts *z) {
  enum { LARGEST_MULTIPLIED = 99 };
  Program *p = call->program;
  const Parts base = z[0], exponent = z[1];
  const double real = is_constant(p, exponent.re) && is_zero(p, exponent.im) == VALUE_TRUE
                          ? constant_of(p, exponent.re).real
                          : NAN;
  if (real == 0.5) return complex_sqrt(call, z);
  if (real == -1) return complex_reciprocal(call, z);
  if (real == trunc(real) && fabs(real) <= LARGEST_MULTIPLIED)
    return raise_to_small_integer(p, base, (int)real);
  const Parts wide = product(p, cast_parts(p, exponent, GRAPHRUN_FLOAT64), logarithm(p, base));
  const Parts of_zero =
      choose_parts(p, less(p, zero_like(p, base.re), exponent.re), constant_like(p, base, 0, 0),
                   constant_like(p, base, NAN, NAN));
  const Parts result =
      choose_parts(p, both_zero(p, base), of_zero,
                   cast_parts(p, exponential(p, wide), dtype_of_value(p, base.re)));
  return choose_parts(p, both_zero(p, exponent), constant_like(p, base, 1, 0), result);
}

/* ---- The ops that take complex numbers apart and put them together --------------------------- */

static ValueId real_itself(Call *, const ValueId *x) {
  return x[0];
}

static ValueId real_zero(Call *call, const ValueId *x) {
  return zero_like(call->program, x[0]);
}

static ValueId real_abs(Call *call, const ValueId *x) {
  Program *p = call->program;
  return value_is(p, x[0], KIND_FLOAT) ? magnitude(p, x[0]) : integer_abs(call, x[0]);
}

static ValueId real_angle(Call *call, const ValueId *x) {
  Program *p = call->program;
  const ValueId backwards = is_negative(p, bits_as(p, x[0], KIND_SIGNED));
  return choose(p, is_nan(p, x[0]), x[0],
                choose(p, backwards, float_like(p, x[0], M_PI), zero_like(p, x[0])));
}

static Parts complex_conj(Call *call, const Parts *z) {
  return (Parts){z->re, negate(call->program, z->im)};
}

static Parts complex_real(Call *call, const Parts *z) {
  return (Parts){real_itself(call, &z->re)};
}

static Parts complex_imag(Call *call, const Parts *z) {
  return (Parts){real_itself(call, &z->im)};
}

static Parts complex_abs(Call *call, const Parts *z) {
  return (Parts){modulus(call->program, *z)};
}

static Parts complex_angle(Call *call, const Parts *z) {
  return (Parts){binary(call->program, PRIMITIVE_ATAN2, z->im, z->re)};
}

static Operand lower_complex(Call *call) {
  const Dtype common = common_dtype(call, call->args, 2);
  require_kind(call, common);
  const Dtype dtype = dtype_promote(common, GRAPHRUN_COMPLEX64);
  const Tensor operands[] = {to_tensor_of(call, call->args[0], dtype_part(dtype)),
                             to_tensor_of(call, call->args[1], dtype_part(dtype))};
  const Parts parts = {operands[0].parts.re, operands[1].parts.re};
  return operand_of_tensor(derive(call, dtype, parts, operands, 2));
}

const Op complex_ops[] = {
    {"conj", "z", KINDS_ALL, RULE_NUMBER, .real = real_itself, complex_conj,
     .aliases = "conjugate"},
    {"real", "z", KINDS_ALL, RULE_COMMON, .real = real_itself, complex_real},
    {"imag", "z", KINDS_ALL, RULE_COMMON, .real = real_zero, complex_imag},
    {"abs", "z", KINDS_ALL, RULE_COMMON, .real = real_abs, complex_abs, .aliases = "absolute"},
    {"angle", "z", KINDS_ALL, RULE_FLOAT, .real = real_angle, complex_angle},
    {"complex", "re, im", KINDS_REAL, .lower = lower_complex},
    {},
};
