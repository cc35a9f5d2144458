/* Conversions between the fifteen types. */
#include "ops/expansion.h"
#include "ops/ranges.h"

static bool is_half_width(Dtype dtype) {
  return dtype == GRAPHRUN_FLOAT16 || dtype == GRAPHRUN_BFLOAT16;
}

Dtype held_dtype(Dtype dtype) {
  return is_half_width(dtype) ? GRAPHRUN_UINT16 : dtype_part(dtype);
}

ValueId widen(Program *p, ValueId held, Dtype dtype) {
  if (!is_half_width(dtype)) return held;
  return unary(p, dtype == GRAPHRUN_FLOAT16 ? PRIMITIVE_FROM_FLOAT16 : PRIMITIVE_FROM_BFLOAT16,
               held);
}

/* A float64 as a float32 whose last bit records that it is inexact. Rounding that again gives what
 * rounding once would have. */
static ValueId round_to_odd(Program *p, ValueId x) {
  const ValueId nearest = program_cast(p, x, GRAPHRUN_FLOAT32);
  const ValueId back = program_cast(p, nearest, GRAPHRUN_FLOAT64);
  const ValueId went_up = less(p, magnitude(p, x), magnitude(p, back));
  const ValueId truncated =
      subtract(p, bits_as(p, nearest, KIND_UNSIGNED), program_cast(p, went_up, GRAPHRUN_UINT32));
  const ValueId inexact = program_cast(p, not_equal(p, x, back), GRAPHRUN_UINT32);
  return program_bitcast(p, either(p, truncated, inexact), GRAPHRUN_FLOAT32);
}

ValueId narrow(Program *p, ValueId value, Dtype dtype) {
  if (!is_half_width(dtype)) return value;
  /* bfloat16 comes by way of the nearest float32, as in ml_dtypes and PyTorch. */
  const bool once = dtype == GRAPHRUN_FLOAT16 && dtype_of_value(p, value) == GRAPHRUN_FLOAT64;
  value = once ? round_to_odd(p, value) : program_cast(p, value, GRAPHRUN_FLOAT32);
  return unary(p, dtype == GRAPHRUN_FLOAT16 ? PRIMITIVE_TO_FLOAT16 : PRIMITIVE_TO_BFLOAT16, value);
}

static ValueId integer_to_integer(Call *call, ValueId x, Dtype dtype) {
  Program *p = call->program;
  const Interval from = range_of(p, x), to = range_of_dtype(dtype);
  if (call->overflow == OVERFLOW_ERROR)
    raise_fault(call, FAULT_CAST, dtype, is_outside(p, x, to.low, to.high), x, NO_VALUE);
  if (call->overflow == OVERFLOW_SATURATE) {
    if (from.low < to.low) x = maximum(p, x, integer_like(p, x, to.low));
    if (from.high > to.high) x = minimum(p, x, integer_like(p, x, to.high));
  }
  return program_cast(p, x, dtype);
}

static ValueId float_to_integer(Call *call, ValueId x, Dtype dtype) {
  Program *p = call->program;
  const Interval to = range_of_dtype(dtype);
  const ValueId low = float_like(p, x, (double)to.low), high = float_like(p, x, (double)to.high);
  const bool limits_are_exact = dtype_size(dtype) < dtype_size(dtype_of_value(p, x));
  if (call->overflow != OVERFLOW_ERROR && limits_are_exact) {
    const ValueId number = choose(p, is_nan(p, x), zero_like(p, x), x);
    return program_cast(p, minimum(p, maximum(p, number, low), high), dtype);
  }
  /* A fraction is cut off, so anything short of the next integer out still fits. */
  const ValueId below = float_like(p, x, (double)(to.low - 1));
  const ValueId fits = both(p, below == low ? less_equal(p, low, x) : less(p, below, x),
                            less(p, x, float_like(p, x, (double)(to.high + 1))));
  const ValueId result = program_cast(p, x, dtype);
  if (call->overflow == OVERFLOW_ERROR) {
    raise_fault(call, FAULT_CAST, dtype, negation(p, fits), x, NO_VALUE);
    return result;
  }
  return choose(p, less_equal(p, high, x), integer_like(p, result, to.high),
                choose(p, less_equal(p, x, low), integer_like(p, result, to.low),
                       choose(p, fits, result, zero_like(p, result))));
}

static ValueId cast_real(Call *call, ValueId x, Dtype dtype) {
  Program *p = call->program;
  if (dtype == GRAPHRUN_BOOL) return not_equal(p, x, zero_like(p, x));
  if (is_half_width(dtype)) return narrow(p, x, dtype);
  if (dtype_is(dtype, KIND_FLOAT)) return program_cast(p, x, dtype);
  return value_is(p, x, KIND_FLOAT) ? float_to_integer(call, x, dtype)
                                    : integer_to_integer(call, x, dtype);
}

Tensor tensor_cast(Call *call, Tensor x, Dtype dtype) {
  Program *p = call->program;
  if (x.dtype == dtype) return x;
  if (x.parts.im && !dtype_is(dtype, KIND_COMPLEX | KIND_BOOL))
    refuse(call, "a cast of %s to %s would drop the imaginary part; take real(z) or abs(z) first",
           dtype_name(x.dtype), dtype_name(dtype));
  const Dtype part = dtype_part(dtype);
  Parts parts = {cast_real(call, widen(p, x.parts.re, x.dtype), part)};
  if (x.parts.im)
    parts.im = cast_real(call, x.parts.im, part);
  else if (part != dtype)
    parts.im = zero_like(p, parts.re);
  if (dtype == GRAPHRUN_BOOL && parts.im) parts = (Parts){either(p, parts.re, parts.im)};
  return derive(call, dtype, parts, &x, 1);
}
