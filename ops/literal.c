/* Integer literals have no type to overflow, so that `2 ** 64 - 1` means what it says. */
#include <math.h>
#include <string.h>

#include "ops/expansion.h"

/* A result beyond this becomes a float. */
constexpr double LARGEST_EXACT = 0x1p125;

static Number product(Wide a, Wide b) {
  const double estimate = (double)a * (double)b;
  return fabs(estimate) < LARGEST_EXACT ? number_integer(a * b) : number_float(estimate);
}

static Number sum(Wide a, Wide b) {
  const double estimate = (double)a + (double)b;
  return fabs(estimate) < LARGEST_EXACT ? number_integer(a + b) : number_float(estimate);
}

static Number power(Wide base, Wide exponent) {
  const double estimate = pow((double)base, (double)exponent);
  if (exponent < 0 || fabs(estimate) >= LARGEST_EXACT) return number_float(estimate);
  if (base >= -1 && base <= 1 && exponent > 2) exponent = 2 - exponent % 2;
  Wide result = 1;
  while (exponent--) result *= base;
  return number_integer(result);
}

static Wide floor_quotient(Wide a, Wide b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static bool is_op(const Call *call, const char *name) {
  return strcmp(call->op->name, name) == 0;
}

static bool bit_arithmetic(const Call *call, Wide a, Wide b, Number *result) {
  enum { WIDEST_SHIFT = 125 };
  if (is_op(call, "bitwise_and"))
    *result = number_integer(a & b);
  else if (is_op(call, "bitwise_or"))
    *result = number_integer(a | b);
  else if (is_op(call, "bitwise_xor"))
    *result = number_integer(a ^ b);
  else if (is_op(call, "invert"))
    *result = number_integer(~a);
  else if (b < 0 || b > WIDEST_SHIFT)
    return false;
  else if (is_op(call, "left_shift"))
    *result = product(a, (Wide)1 << b);
  else if (is_op(call, "right_shift"))
    *result = number_integer(a >> b);
  else
    return false;
  return true;
}

bool literal_arithmetic(const Call *call, Number *result) {
  if (call->arg_count > 2) return false;
  const Operand first = call->args[0], last = call->args[call->arg_count - 1];
  if (first.kind != OPERAND_NUMBER || last.kind != OPERAND_NUMBER ||
      !number_is_exact(first.number) || !number_is_exact(last.number))
    return false;
  const Wide a = first.number.integer, b = last.number.integer;
  if (is_op(call, "add"))
    *result = sum(a, b);
  else if (is_op(call, "subtract"))
    *result = sum(a, -b);
  else if (is_op(call, "multiply") || is_op(call, "square"))
    *result = product(a, b);
  else if (is_op(call, "power"))
    *result = power(a, b);
  else if (is_op(call, "negative"))
    *result = number_integer(-a);
  else if (is_op(call, "abs"))
    *result = number_integer(a < 0 ? -a : a);
  else if (is_op(call, "floor_divide") && b)
    *result = number_integer(floor_quotient(a, b));
  else if (is_op(call, "remainder") && b)
    *result = number_integer(a - floor_quotient(a, b) * b);
  else if (first.number.kind == KIND_BOOL && last.number.kind == KIND_BOOL)
    return false;
  else
    return bit_arithmetic(call, a, b, result);
  return true;
}
