#include "ops/truth.h"

#include "ops/values.h"

ValueId truth_of(Program *p, ValueId integer) {
  return not_equal(p, integer, zero_like(p, integer));
}

ValueId integer_behind(const Program *p, ValueId x) {
  if (!is_primitive(p, x, PRIMITIVE_NOT_EQUAL)) return NO_VALUE;
  const Value *test = value_of(p, x), *zero = value_of(p, test->operands[1]);
  return zero->kind == VALUE_CONSTANT && zero->bits == 0 && dtype_is(zero->dtype, KINDS_INTEGER)
             ? test->operands[0]
             : NO_VALUE;
}

ValueId bytes_behind(const Program *p, ValueId x) {
  const ValueId integer = integer_behind(p, x);
  return value_of(p, integer)->holds_bools ? integer : NO_VALUE;
}

ValueId merge_truths(Program *p, Primitive primitive, ValueId a, ValueId b) {
  a = integer_behind(p, a), b = integer_behind(p, b);
  if (!a || !b || dtype_of_value(p, a) != dtype_of_value(p, b)) return NO_VALUE;
  return truth_of(p, binary(p, primitive == PRIMITIVE_OR ? PRIMITIVE_OR : PRIMITIVE_MINIMUM,
                            bits_as(p, a, KIND_UNSIGNED), bits_as(p, b, KIND_UNSIGNED)));
}
