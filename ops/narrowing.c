#include "ops/narrowing.h"

#include "ops/ranges.h"
#include "ops/values.h"

/* Whether it gives the same number in any type that holds its operands and its result. */
static bool ignores_width(Primitive primitive) {
  return primitive <= PRIMITIVE_XOR /* those on every type, and the logical ones */ ||
         primitive == PRIMITIVE_SHIFT_LEFT_BY || primitive == PRIMITIVE_SHIFT_RIGHT_BY ||
         primitive == PRIMITIVE_QUOTIENT;
}

/* The size that an operand had before it was widened; 0 for a constant. */
static int former_size(const Program *p, ValueId id) {
  const Value *value = value_of(p, id);
  if (value->kind == VALUE_CONSTANT) return 0;
  const ValueId source = value->operands[0];
  const bool widened = value->kind == VALUE_CAST && value_is(p, source, KINDS_EXACT) &&
                       range_fits(range_of(p, source), value->dtype);
  return dtype_size(dtype_of_value(p, widened ? source : id));
}

ValueId narrow_primitive(Program *p, const Value *value) {
  const ValueId a = value->operands[0], b = value->operands[1];
  const Dtype wide = dtype_of_value(p, a);
  if (!b || !dtype_is(wide, KINDS_INTEGER) || !ignores_width(value->primitive)) return NO_VALUE;
  int size = (int)max64(former_size(p, a), former_size(p, b));
  /* A choice between constants is as quick at the width of its condition, unless they are huge. */
  if (size == 0 && dtype_size(wide) < (int)sizeof(int64_t)) return NO_VALUE;
  const Interval all =
      range_hull(range_hull(range_of(p, a), range_of(p, b)), range_infer(p, value));
  const bool shifts =
      value->primitive == PRIMITIVE_SHIFT_LEFT_BY || value->primitive == PRIMITIVE_SHIFT_RIGHT_BY;
  for (size = (int)max64(size, 1); size < dtype_size(wide); size *= 2) {
    const Dtype narrow = dtype_of(all.low < 0 ? KIND_SIGNED : KIND_UNSIGNED, size);
    if (!range_fits(all, narrow) || (shifts && range_of(p, b).high >= dtype_bits(narrow))) continue;
    const ValueId result =
        program_primitive(p, value->primitive, program_cast(p, a, narrow),
                          program_cast(p, b, narrow), value->operands[CONDITION]);
    return program_cast(p, result, value->dtype);
  }
  return NO_VALUE;
}
