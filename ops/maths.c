/* Rounding, roots, and the transcendental functions. */
#include <math.h>

#include "ops/expansion.h"

/* floor, ceil and trunc leave an integer as it is. */
static ValueId real_whole(Call *call, const ValueId *x) {
  Program *p = call->program;
  return value_is(p, x[0], KIND_FLOAT) ? unary(p, call->op->primitive, x[0]) : x[0];
}

/* NumPy's steps: scale, round to even, scale back, each rounded to x's type. */
static Operand round_real(Call *call, Operand x, int64_t decimals) {
  const Operand scale = operand_of_number(number_float(pow(10, (double)abs64(decimals))));
  const Operand scaled = apply_binary(call, decimals > 0 ? "multiply" : "divide", x, scale);
  return apply_binary(call, decimals > 0 ? "divide" : "multiply", apply_unary(call, "rint", scaled),
                      scale);
}

static Operand lower_round(Call *call) {
  const Tensor tensor = to_tensor(call, call->args[0]);
  const Operand x = operand_of_tensor(tensor);
  const int64_t decimals =
      call->args[1].kind == OPERAND_NONE ? 0 : to_integer(call, call->args[1], "decimals");
  if (dtype_is(tensor.dtype, KINDS_INTEGER))
    return decimals >= 0
               ? x
               : apply_unary(call, dtype_name(tensor.dtype), round_real(call, x, decimals));
  if (decimals == 0) return apply_unary(call, "rint", x);
  if (!tensor.parts.im) return round_real(call, x, decimals);
  return apply_binary(call, "complex", round_real(call, apply_unary(call, "real", x), decimals),
                      round_real(call, apply_unary(call, "imag", x), decimals));
}

const Op maths_ops[] = {
    {"floor", "x", KINDS_REAL, RULE_COMMON, PRIMITIVE_FLOOR, real_whole},
    {"ceil", "x", KINDS_REAL, RULE_COMMON, PRIMITIVE_CEIL, real_whole},
    {"trunc", "x", KINDS_REAL, RULE_COMMON, PRIMITIVE_TRUNC, real_whole},
    {"rint", "x", KINDS_ALL, RULE_FLOAT, PRIMITIVE_RINT, .complex = complex_partwise},
    {"round", "x, decimals=0", KINDS_ALL, .lower = lower_round},
    {"sqrt", "x", KINDS_ALL, RULE_FLOAT, PRIMITIVE_SQRT, .complex = complex_sqrt},
    {"exp", "x", KINDS_ALL, RULE_FLOAT, PRIMITIVE_EXP, .complex = complex_exp},
    {"log", "x", KINDS_ALL, RULE_FLOAT, PRIMITIVE_LOG, .complex = complex_log},
    {"exp2", "x", KINDS_REAL, RULE_FLOAT, PRIMITIVE_EXP2},
    {"expm1", "x", KINDS_REAL, RULE_FLOAT, PRIMITIVE_EXPM1},
    {"log2", "x", KINDS_REAL, RULE_FLOAT, PRIMITIVE_LOG2},
    {"log10", "x", KINDS_REAL, RULE_FLOAT, PRIMITIVE_LOG10},
    {"log1p", "x", KINDS_REAL, RULE_FLOAT, PRIMITIVE_LOG1P},
    {"cbrt", "x", KINDS_REAL, RULE_FLOAT, PRIMITIVE_CBRT},
    {"sin", "x", KINDS_REAL, RULE_FLOAT, PRIMITIVE_SIN},
    {"cos", "x", KINDS_REAL, RULE_FLOAT, PRIMITIVE_COS},
    {"tan", "x", KINDS_REAL, RULE_FLOAT, PRIMITIVE_TAN},
    {"arcsin", "x", KINDS_REAL, RULE_FLOAT, PRIMITIVE_ASIN, .aliases = "asin"},
    {"arccos", "x", KINDS_REAL, RULE_FLOAT, PRIMITIVE_ACOS, .aliases = "acos"},
    {"arctan", "x", KINDS_REAL, RULE_FLOAT, PRIMITIVE_ATAN, .aliases = "atan"},
    {"sinh", "x", KINDS_REAL, RULE_FLOAT, PRIMITIVE_SINH},
    {"cosh", "x", KINDS_REAL, RULE_FLOAT, PRIMITIVE_COSH},
    {"tanh", "x", KINDS_REAL, RULE_FLOAT, PRIMITIVE_TANH},
    {"arcsinh", "x", KINDS_REAL, RULE_FLOAT, PRIMITIVE_ASINH, .aliases = "asinh"},
    {"arccosh", "x", KINDS_REAL, RULE_FLOAT, PRIMITIVE_ACOSH, .aliases = "acosh"},
    {"arctanh", "x", KINDS_REAL, RULE_FLOAT, PRIMITIVE_ATANH, .aliases = "atanh"},
    {"erf", "x", KINDS_REAL, RULE_FLOAT, PRIMITIVE_ERF},
    {"arctan2", "y, x", KINDS_REAL, RULE_FLOAT, PRIMITIVE_ATAN2, .aliases = "atan2"},
    {"hypot", "a, b", KINDS_REAL, RULE_FLOAT, PRIMITIVE_HYPOT},
    {},
};
