/* Integer arithmetic that never wraps unless it is asked to. No check branches, and a check that
 * the operands' ranges make needless is never built. */
#include <math.h>

#include "ops/expansion.h"
#include "ops/ranges.h"

ValueId is_outside(Program *p, ValueId x, Wide low, Wide high) {
  const Interval range = range_of(p, x);
  if (range.high < low || range.low > high) return VALUE_TRUE;
  if (range.low >= low)
    return range.high <= high ? VALUE_FALSE : less(p, integer_like(p, x, high), x);
  if (range.high <= high) return less(p, x, integer_like(p, x, low));
  const ValueId distance = bits_as(p, subtract(p, x, integer_like(p, x, low)), KIND_UNSIGNED);
  return less(p, integer_like(p, distance, high - low), distance);
}

ValueId settle_overflow(Call *call, FaultKind kind, ValueId wrapped, ValueId overflowed,
                        ValueId below, ValueId a, ValueId b) {
  Program *p = call->program;
  const Dtype dtype = dtype_of_value(p, wrapped);
  if (call->overflow == OVERFLOW_ERROR) raise_fault(call, kind, dtype, overflowed, a, b);
  if (call->overflow != OVERFLOW_SATURATE) return wrapped;
  const ValueId limit = choose(p, below, integer_constant(p, dtype, dtype_lowest(dtype)),
                               integer_constant(p, dtype, dtype_highest(dtype)));
  return choose(p, overflowed, limit, wrapped);
}

/* With one operand constant, the check is a comparison of the other. */
static ValueId overflows(Program *p, Primitive primitive, ValueId a, ValueId b) {
  const Dtype dtype = dtype_of_value(p, a);
  const Wide low = dtype_lowest(dtype), high = dtype_highest(dtype);
  if (range_fits(range_combine(primitive, range_of(p, a), range_of(p, b)), dtype))
    return VALUE_FALSE;
  if (a == b && primitive == PRIMITIVE_MULTIPLY) {
    const Wide root = (Wide)sqrt((double)high) - (high == UINT64_MAX); /* which rounds up */
    return is_outside(p, a, -root, root);
  }
  if (!is_constant(p, a) && !is_constant(p, b))
    return binary(p,
                  primitive == PRIMITIVE_ADD        ? PRIMITIVE_ADD_OVERFLOWS
                  : primitive == PRIMITIVE_SUBTRACT ? PRIMITIVE_SUBTRACT_OVERFLOWS
                                                    : PRIMITIVE_MULTIPLY_OVERFLOWS,
                  a, b);
  const ValueId x = is_constant(p, b) ? a : b;
  const Wide k = constant_of(p, x == a ? b : a).integer;
  if (primitive == PRIMITIVE_ADD) return is_outside(p, x, low - k, high - k);
  if (primitive == PRIMITIVE_SUBTRACT)
    return x == a ? is_outside(p, x, low + k, high + k) : is_outside(p, x, k - high, k - low);
  return k > 0 ? is_outside(p, x, low / k, high / k) : is_outside(p, x, high / k, low / k);
}

/* Whether a result that overflowed did so downwards. */
static ValueId overflows_below(Program *p, Primitive primitive, ValueId a, ValueId b) {
  if (primitive == PRIMITIVE_ADD) return is_negative(p, b);
  if (primitive == PRIMITIVE_MULTIPLY) return is_negative(p, differing(p, a, b));
  return value_is(p, a, KIND_SIGNED) ? is_negative(p, a) : VALUE_TRUE;
}

ValueId integer_combine(Call *call, Primitive primitive, ValueId a, ValueId b) {
  Program *p = call->program;
  const ValueId wrapped = binary(p, primitive, a, b);
  if (call->overflow == OVERFLOW_WRAP) return wrapped;
  return settle_overflow(call, FAULT_OVERFLOW, wrapped, overflows(p, primitive, a, b),
                         overflows_below(p, primitive, a, b), a, b);
}

static ValueId is_lowest(Program *p, ValueId x) {
  return equal(p, x, integer_like(p, x, dtype_lowest(dtype_of_value(p, x))));
}

ValueId integer_negate(Call *call, ValueId x) {
  Program *p = call->program;
  const bool is_signed = value_is(p, x, KIND_SIGNED);
  const ValueId overflowed = is_signed ? is_lowest(p, x) : not_equal(p, x, zero_like(p, x));
  return settle_overflow(call, FAULT_OVERFLOW, negate(p, x), overflowed,
                         is_signed ? VALUE_FALSE : VALUE_TRUE, x, NO_VALUE);
}

ValueId integer_abs(Call *call, ValueId x) {
  Program *p = call->program;
  if (range_of(p, x).low >= 0) return x;
  return settle_overflow(call, FAULT_OVERFLOW, unary(p, PRIMITIVE_MAGNITUDE, x), is_lowest(p, x),
                         VALUE_FALSE, x, NO_VALUE);
}

/* ---- Division -------------------------------------------------------------------------------- */

/* Unsigned x / d for d > 2, by multiplying with the reciprocal (Granlund and Montgomery, 1994). */
static ValueId divide_by_reciprocal(Program *p, ValueId x, Wide d, bool top_bit_is_clear) {
  const int bits = dtype_bits(dtype_of_value(p, x)), log = bit_length((uint64_t)(d - 1));
  if (top_bit_is_clear) {
    const Wide magic = ((Wide)1 << (bits - 1 + log)) / d + 1;
    return shift_right(p, binary(p, PRIMITIVE_MULTIPLY_HIGH, x, integer_like(p, x, magic)),
                       log - 1);
  }
  const Wide magic = ((((Wide)1 << log) - d) << bits) / d + 1;
  const ValueId high = binary(p, PRIMITIVE_MULTIPLY_HIGH, x, integer_like(p, x, magic));
  return shift_right(p, add(p, high, shift_right(p, subtract(p, x, high), 1)), log - 1);
}

static ValueId floor_divide_by_positive(Program *p, ValueId a, Wide d) {
  if ((d & (d - 1)) == 0) return shift_right(p, a, bit_length((uint64_t)d) - 1);
  const Dtype dtype = dtype_of_value(p, a);
  const Interval range = range_of(p, a);
  /* For a below zero, a // d is ~(~a // d). */
  const ValueId sign = range.low < 0 ? shift_right(p, a, dtype_bits(dtype) - 1) : zero_like(p, a);
  const ValueId quotient = divide_by_reciprocal(p, bits_as(p, differing(p, a, sign), KIND_UNSIGNED),
                                                d, dtype_is(dtype, KIND_SIGNED));
  return program_bound(p, differing(p, program_bitcast(p, quotient, dtype), sign),
                       range.low / d - (range.low < 0), range.high < 0 ? 0 : range.high / d);
}

typedef struct Division {
  ValueId quotient, remainder, overflowed;
} Division;

/* Divides by 1 where C's division would trap: by zero, and the lowest value by -1. */
static Division divide_truncating(Call *call, ValueId a, ValueId b) {
  Program *p = call->program;
  const ValueId by_zero = is_zero(p, b);
  if (call->overflow == OVERFLOW_ERROR)
    raise_fault(call, FAULT_DIVISION, dtype_of_value(p, a), by_zero, a, b);
  const ValueId overflowed = value_is(p, a, KIND_SIGNED)
                                 ? both(p, is_lowest(p, a), equal(p, b, integer_like(p, b, -1)))
                                 : VALUE_FALSE;
  const ValueId divisor = choose(p, either(p, by_zero, overflowed), integer_like(p, b, 1), b);
  const ValueId quotient = binary(p, PRIMITIVE_QUOTIENT, a, divisor);
  return (Division){choose(p, by_zero, zero_like(p, a), quotient),
                    subtract(p, a, multiply(p, quotient, divisor)), overflowed};
}

static bool is_positive_constant(const Program *p, ValueId x) {
  return is_constant(p, x) && range_of(p, x).low > 0;
}

static Division divide_flooring(Call *call, ValueId a, ValueId b) {
  Program *p = call->program;
  if (is_positive_constant(p, b)) {
    const Wide d = range_of(p, b).low;
    const ValueId quotient = floor_divide_by_positive(p, a, d);
    const ValueId remainder = (d & (d - 1)) == 0 ? both(p, a, integer_like(p, a, d - 1))
                                                 : subtract(p, a, multiply(p, quotient, b));
    return (Division){quotient, program_bound(p, remainder, 0, d - 1), VALUE_FALSE};
  }
  Division division = divide_truncating(call, a, b);
  const ValueId rest = division.remainder;
  const ValueId rounded_up =
      both(p, not_equal(p, rest, zero_like(p, a)), is_negative(p, differing(p, rest, b)));
  division.quotient =
      subtract(p, division.quotient, program_cast(p, rounded_up, dtype_of_value(p, a)));
  division.remainder = choose(p, rounded_up, add(p, rest, b), rest);
  return division;
}

ValueId integer_floor_divide(Call *call, ValueId a, ValueId b) {
  const Division division = divide_flooring(call, a, b);
  return settle_overflow(call, FAULT_OVERFLOW, division.quotient, division.overflowed, VALUE_FALSE,
                         a, b);
}

ValueId integer_remainder(Call *call, ValueId a, ValueId b) {
  return divide_flooring(call, a, b).remainder;
}

ValueId integer_fmod(Call *call, ValueId a, ValueId b) {
  Program *p = call->program;
  if (!is_positive_constant(p, b)) return divide_truncating(call, a, b).remainder;
  const ValueId rest = integer_remainder(call, a, b);
  const ValueId too_high = both(p, is_negative(p, a), not_equal(p, rest, zero_like(p, a)));
  return choose(p, too_high, subtract(p, rest, b), rest);
}

/* ---- Powers ---------------------------------------------------------------------------------- */

static ValueId has_bit(Program *p, ValueId x, int bit) {
  return not_equal(p, both(p, x, integer_like(p, x, (Wide)1 << bit)), zero_like(p, x));
}

/* Squares and multiplies from the top bit down. Magnitudes only grow on the way, so a step that
 * overflows means that the result does. */
static ValueId raise_to_natural(Program *p, ValueId base, ValueId exponent, ValueId *overflowed) {
  ValueId result = integer_like(p, base, 1);
  for (int bit = bit_length((uint64_t)range_of(p, exponent).high) - 1; bit >= 0; bit--) {
    const ValueId squared = multiply(p, result, result);
    const ValueId factor = choose(p, has_bit(p, exponent, bit), base, integer_like(p, base, 1));
    *overflowed =
        either(p, either(p, *overflowed, overflows(p, PRIMITIVE_MULTIPLY, result, result)),
               overflows(p, PRIMITIVE_MULTIPLY, squared, factor));
    result = multiply(p, squared, factor);
  }
  return result;
}

ValueId integer_power(Call *call, ValueId a, ValueId b) {
  Program *p = call->program;
  const Dtype dtype = dtype_of_value(p, a);
  const ValueId one = integer_like(p, a, 1), negative = is_negative(p, b), odd = has_bit(p, b, 0);
  if (call->overflow == OVERFLOW_ERROR)
    raise_fault(call, FAULT_NEGATIVE_POWER, dtype, negative, a, b);

  /* Only -1, 0 and 1 have powers outside these exponents, and there only parity counts. */
  const Wide highest =
      call->overflow == OVERFLOW_WRAP ? dtype_highest(dtype) : dtype_bits(dtype) - 1;
  const ValueId extreme = is_outside(p, b, 0, highest);
  const ValueId exponent = choose(p, extreme, choose(p, odd, one, integer_like(p, a, 2)), b);
  const ValueId large_base = is_outside(p, a, -1, 1);
  ValueId overflowed = both(p, extreme, large_base);
  const ValueId natural =
      raise_to_natural(p, a, program_bound(p, exponent, 0, highest), &overflowed);
  const ValueId wrapped = choose(p, both(p, negative, large_base), zero_like(p, a), natural);
  return settle_overflow(call, FAULT_OVERFLOW, wrapped, both(p, overflowed, negation(p, negative)),
                         both(p, is_negative(p, a), odd), a, b);
}
