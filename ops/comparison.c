/* Comparisons, logic, and the tests for NaN and infinity. */
#include "ops/expansion.h"
#include "ops/ranges.h"

static Parts complex_equal(Call *call, const Parts *z) {
  Program *p = call->program;
  const ValueId same = both(p, equal(p, z[0].re, z[1].re), equal(p, z[0].im, z[1].im));
  return (Parts){call->op->primitive == PRIMITIVE_EQUAL ? same : negation(p, same)};
}

static Parts complex_less(Call *call, const Parts *z) {
  return (Parts){
      complex_precedes(call->program, z[0], z[1], call->op->primitive != PRIMITIVE_LESS)};
}

/* The result for any a below b, or for any a above b. */
static ValueId result_when(const Call *call, bool first_is_lower) {
  Program *p = call->program;
  return binary(p, call->op->primitive, first_is_lower ? VALUE_FALSE : VALUE_TRUE,
                first_is_lower ? VALUE_TRUE : VALUE_FALSE);
}

static bool is_integer_tensor(Operand x, Kind kinds) {
  return x.kind == OPERAND_TENSOR && dtype_is(x.tensor.dtype, kinds);
}

static bool is_beyond(Operand literal, Operand x) {
  return literal.kind == OPERAND_NUMBER && number_is_exact(literal.number) &&
         is_integer_tensor(x, KINDS_EXACT) &&
         !range_has(range_of_dtype(x.tensor.dtype), literal.number.integer);
}

static Operand compare_signed_with_uint64(Call *call, int signed_side) {
  Program *p = call->program;
  const Tensor operands[] = {call->args[0].tensor, call->args[1].tensor};
  const ValueId holds =
      binary(p, call->op->primitive, program_cast(p, operands[0].parts.re, GRAPHRUN_UINT64),
             program_cast(p, operands[1].parts.re, GRAPHRUN_UINT64));
  const ValueId result = choose(p, is_negative(p, operands[signed_side].parts.re),
                                result_when(call, signed_side == 0), holds);
  return operand_of_tensor(derive(call, GRAPHRUN_BOOL, (Parts){result}, operands, 2));
}

/* Integers compare exactly, even where no type holds both. */
static Operand lower_comparison(Call *call) {
  const Operand *args = call->args;
  if (args[0].kind == OPERAND_NUMBER && args[1].kind == OPERAND_NUMBER &&
      number_is_exact(args[0].number) && number_is_exact(args[1].number) &&
      args[0].number.integer != args[1].number.integer)
    return operand_of_number(number_bool(
        result_when(call, args[0].number.integer < args[1].number.integer) == VALUE_TRUE));
  for (int side = 0; side < 2; side++) {
    const Operand this = args[side], other = args[!side];
    if (is_beyond(this, other)) {
      const Parts result = {result_when(call, (this.number.integer < 0) == (side == 0))};
      return operand_of_tensor(derive(call, GRAPHRUN_BOOL, result, &other.tensor, 1));
    }
    if (is_integer_tensor(this, KIND_SIGNED) && other.kind == OPERAND_TENSOR &&
        other.tensor.dtype == GRAPHRUN_UINT64)
      return compare_signed_with_uint64(call, side);
  }
  return lower_elementwise(call);
}

static Operand lower_reversed(Call *call) {
  const Operand first = call->args[0];
  call->args[0] = call->args[1];
  call->args[1] = first;
  return lower_comparison(call);
}

static ValueId real_not(Call *call, const ValueId *x) {
  return negation(call->program, x[0]);
}

static ValueId real_isnan(Call *call, const ValueId *x) {
  return is_nan(call->program, x[0]);
}

static ValueId real_isinf(Call *call, const ValueId *x) {
  return is_infinite(call->program, x[0]);
}

static ValueId real_isfinite(Call *call, const ValueId *x) {
  return is_finite(call->program, x[0]);
}

/* Tests both parts, and joins the answers with the op's primitive. */
static Parts complex_test(Call *call, const Parts *z) {
  const Op *op = call->op;
  return (Parts){
      binary(call->program, op->primitive, op->real(call, &z->re), op->real(call, &z->im))};
}

const Op comparison_ops[] = {
    {"equal", "a, b", KINDS_ALL, RULE_COMMON, PRIMITIVE_EQUAL, nullptr, complex_equal,
     lower_comparison},
    {"not_equal", "a, b", KINDS_ALL, RULE_COMMON, PRIMITIVE_NOT_EQUAL, nullptr, complex_equal,
     lower_comparison},
    {"less", "a, b", KINDS_ALL, RULE_COMMON, PRIMITIVE_LESS, nullptr, complex_less,
     lower_comparison},
    {"less_equal", "a, b", KINDS_ALL, RULE_COMMON, PRIMITIVE_LESS_EQUAL, nullptr, complex_less,
     lower_comparison},
    {"greater", "a, b", KINDS_ALL, RULE_COMMON, PRIMITIVE_LESS, nullptr, complex_less,
     lower_reversed},
    {"greater_equal", "a, b", KINDS_ALL, RULE_COMMON, PRIMITIVE_LESS_EQUAL, nullptr, complex_less,
     lower_reversed},
    {"logical_and", "a, b", KINDS_ALL, RULE_LOGICAL, PRIMITIVE_AND},
    {"logical_or", "a, b", KINDS_ALL, RULE_LOGICAL, PRIMITIVE_OR},
    {"logical_xor", "a, b", KINDS_ALL, RULE_LOGICAL, PRIMITIVE_XOR},
    {"logical_not", "x", KINDS_ALL, RULE_LOGICAL, .real = real_not},
    {"isnan", "x", KINDS_ALL, RULE_COMMON, PRIMITIVE_OR, real_isnan, complex_test},
    {"isinf", "x", KINDS_ALL, RULE_COMMON, PRIMITIVE_OR, real_isinf, complex_test},
    {"isfinite", "x", KINDS_ALL, RULE_COMMON, PRIMITIVE_AND, real_isfinite, complex_test},
    {},
};
