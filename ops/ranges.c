#include "ops/ranges.h"

#include <math.h>

static Wide lower(Wide a, Wide b) {
  return a < b ? a : b;
}

static Wide higher(Wide a, Wide b) {
  return a > b ? a : b;
}

Interval range_hull(Interval a, Interval b) {
  return (Interval){lower(a.low, b.low), higher(a.high, b.high)};
}

Interval range_of_dtype(Dtype dtype) {
  return (Interval){dtype_lowest(dtype), dtype_highest(dtype)};
}

bool range_fits(Interval range, Dtype dtype) {
  return range.low >= dtype_lowest(dtype) && range.high <= dtype_highest(dtype);
}

bool range_has(Interval range, Wide value) {
  return range.low <= value && value <= range.high;
}

/* Stops far beyond any type's limits, and short of Wide's. */
static Wide capped_product(Wide a, Wide b) {
  const double estimate = (double)a * (double)b;
  return fabs(estimate) > 0x1p100 ? (Wide)copysign(0x1p100, estimate) : a * b;
}

static Interval scaled(Interval a, Wide factor) {
  const Wide one = capped_product(a.low, factor), other = capped_product(a.high, factor);
  return (Interval){lower(one, other), higher(one, other)};
}

Interval range_combine(Primitive primitive, Interval a, Interval b) {
  if (primitive == PRIMITIVE_ADD) return (Interval){a.low + b.low, a.high + b.high};
  if (primitive == PRIMITIVE_SUBTRACT) return (Interval){a.low - b.high, a.high - b.low};
  return range_hull(scaled(a, b.low), scaled(a, b.high));
}

static Interval truth(bool always, bool never) {
  return (Interval){always, !never};
}

static Interval of_comparison(Primitive primitive, Interval a, Interval b) {
  const bool same = a.low == a.high && b.low == b.high && a.low == b.low;
  const bool apart = a.high < b.low || b.high < a.low;
  switch (primitive) {
  case PRIMITIVE_EQUAL: return truth(same, apart);
  case PRIMITIVE_NOT_EQUAL: return truth(apart, same);
  case PRIMITIVE_LESS: return truth(a.high < b.low, a.low >= b.high);
  default: return truth(a.high <= b.low, a.low > b.high);
  }
}

/* Where nothing is known, gives `unknown`. */
static Interval of_primitive(Primitive primitive, Interval a, Interval b, int bits,
                             Interval unknown) {
  const bool natural = a.low >= 0 && b.low >= 0;
  const int count = (int)(b.low & (bits - 1));
  switch (primitive) {
  case PRIMITIVE_ADD:
  case PRIMITIVE_SUBTRACT:
  case PRIMITIVE_MULTIPLY: return range_combine(primitive, a, b);
  case PRIMITIVE_NEGATE: return scaled(a, -1);
  case PRIMITIVE_MAGNITUDE: return (Interval){0, higher(a.high, -a.low)};
  case PRIMITIVE_MAXIMUM: return (Interval){higher(a.low, b.low), higher(a.high, b.high)};
  case PRIMITIVE_MINIMUM: return (Interval){lower(a.low, b.low), lower(a.high, b.high)};
  case PRIMITIVE_EQUAL:
  case PRIMITIVE_NOT_EQUAL:
  case PRIMITIVE_LESS:
  case PRIMITIVE_LESS_EQUAL: return of_comparison(primitive, a, b);
  case PRIMITIVE_SELECT: return range_hull(a, b);
  case PRIMITIVE_AND:
    if (natural) return (Interval){0, lower(a.high, b.high)};
    return a.low >= 0 || b.low >= 0 ? (Interval){0, a.low >= 0 ? a.high : b.high} : unknown;
  case PRIMITIVE_OR:
  case PRIMITIVE_XOR:
    return natural ? (Interval){0, ((Wide)1 << bit_length((uint64_t)(a.high | b.high))) - 1}
                   : unknown;
  case PRIMITIVE_SHIFT_LEFT_BY: return scaled(a, (Wide)1 << count);
  case PRIMITIVE_SHIFT_RIGHT_BY: return (Interval){a.low >> count, a.high >> count};
  case PRIMITIVE_SHIFT_RIGHT: return range_hull(a, (Interval){-(a.low < 0), 0});
  case PRIMITIVE_QUOTIENT: return natural ? (Interval){0, a.high} : unknown;
  case PRIMITIVE_COUNT_BITS: return (Interval){0, bits};
  default: return unknown;
  }
}

static Interval of_value(const Program *program, const Value *value, Interval unknown) {
  const ValueId *sources;
  const int count = value_sources(value, &sources);
  const Value *first = value_of(program, count ? sources[0] : NO_VALUE);
  if (count && !dtype_is(first->dtype, KINDS_EXACT)) return unknown;
  Interval range = first->range;
  switch (value->kind) {
  case VALUE_CONSTANT:
    range.low = range.high = scalar_to_number(value->bits, value->dtype).integer;
    return range;
  case VALUE_INDEX: return (Interval){0, max64(value->shape->dims[0] - 1, 0)};
  case VALUE_INPUT:
  case VALUE_CHECK: return unknown;
  case VALUE_PRIMITIVE:
    return of_primitive(value->primitive, range, range_of(program, value->operands[1]),
                        dtype_bits(first->dtype), unknown);
  case VALUE_JOIN:
    for (int i = 1; i < count; i++) range = range_hull(range, range_of(program, sources[i]));
    return range;
  case VALUE_FOLD:
    if (value->primitive == PRIMITIVE_ADD)
      return range_hull(range, scaled(range, ((const Folding *)value->detail)->chunk));
    return value->primitive == PRIMITIVE_MULTIPLY ? unknown : range;
  default: return range;
  }
}

Interval range_infer(const Program *program, const Value *value) {
  const Interval unknown = range_of_dtype(value->dtype);
  const Interval range = of_value(program, value, unknown);
  return range_fits(range, value->dtype) ? range : unknown;
}
