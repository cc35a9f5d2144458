/* Elementwise layers, activations and conversions. OpenVINO never promotes: the operands have one
 * type, and so has the result, unless it is a truth. */
#include <math.h>

#include "formats/openvino/layer_type.h"

#define PDPD_AXIS "auto_broadcast.auto_broadcast_axis"
#define BROADCASTS "auto_broadcast=numpy|none|explicit|pdpd " PDPD_AXIS "=0"

static void replace_input(LayerCall *c, int index, Tensor x) {
  c->inputs[index] = c->locals[index].value.tensor = x;
}

/* Lays an input's axes against those of `shape` from `axis` on, and stretches it to fit. */
static void lay_against(LayerCall *c, int index, const Shape *shape, int64_t axis) {
  const Tensor x = c->inputs[index];
  Shape laid = {shape->rank};
  int rank = x.shape->rank;
  while (rank && x.shape->dims[rank - 1] == 1) rank--;
  bool fits = axis >= 0 && axis + rank <= shape->rank;
  for (int i = 0; fits && i < laid.rank; i++) {
    laid.dims[i] = i >= axis && i < axis + rank ? x.shape->dims[i - axis] : 1;
    fits = laid.dims[i] == 1 || laid.dims[i] == shape->dims[i];
  }
  if (!fits)
    refuse(c->call, "shape %s does not fit %s from axis %lld", shape_label(x.shape).text,
           shape_label(shape).text, (long long)axis);
  replace_input(c, index, tensor_reshape(c->call->program, x, &laid));
}

/* Leaves the inputs for NumPy's rule to finish. Input `main` gives the shape under any other. */
static void follow_auto_broadcast(LayerCall *c, int main) {
  const Shape *shape = c->inputs[main].shape;
  const int64_t axis = to_integer(c->call, local(c, PDPD_AXIS), PDPD_AXIS);
  for (int i = 0; i < c->input_count && !local_flag(c, "numpy"); i++) {
    const Shape *own = c->inputs[i].shape;
    if (own == shape) continue;
    if (!local_flag(c, "pdpd"))
      refuse(c->call, "auto_broadcast is none, but shapes %s and %s differ",
             shape_label(shape).text, shape_label(own).text);
    lay_against(c, i, shape, axis == -1 ? shape->rank - own->rank : axis);
  }
}

static void make_scalar(LayerCall *c, int index) {
  const Tensor x = c->inputs[index];
  if (shape_count(x.shape) != 1)
    refuse(c->call, "its input '%s' must be one number, but has shape %s", c->locals[index].name,
           shape_label(x.shape).text);
  replace_input(c, index, tensor_reshape(c->call->program, x, &(Shape){}));
}

/* A 16-bit float is rounded once for the layer, not after each op of its formula. A float function
 * of integers is rounded to the nearest. */
static Operand compute(LayerCall *c) {
  require_one_dtype(c, 0);
  const Dtype dtype = c->inputs[0].dtype;
  for (int i = 0; i < c->input_count && held_dtype(dtype) != dtype; i++)
    replace_input(c, i, tensor_cast(c->call, c->inputs[i], GRAPHRUN_FLOAT32));
  Operand result = type_formula(c);
  if (result.tensor.dtype == GRAPHRUN_BOOL) return result;
  if (dtype_is(dtype, KINDS_INTEGER) && dtype_is(result.tensor.dtype, KIND_FLOAT))
    result = apply_unary(c->call, "rint", result);
  return operand_of_tensor(tensor_cast(c->call, result.tensor, dtype));
}

Operand lower_elementwise_layer(LayerCall *c) {
  if (local(c, PDPD_AXIS).kind != OPERAND_NONE)
    follow_auto_broadcast(c, 0);
  else
    for (int i = 1; i < c->input_count; i++) make_scalar(c, i);
  return compute(c);
}

static Operand lower_select(LayerCall *c) {
  require_one_dtype(c, 1);
  follow_auto_broadcast(c, 1);
  return type_formula(c);
}

/* A slope for each channel runs along axis 1, even if it would fit the last axis too. */
static Operand lower_prelu(LayerCall *c) {
  const Shape *shape = c->inputs[0].shape, *slope = c->inputs[1].shape;
  const bool per_channel = slope->rank == 1 && shape->rank > 1 && slope->dims[0] == shape->dims[1];
  lay_against(c, 1, shape, per_channel ? 1 : max64(shape->rank - slope->rank, 0));
  return compute(c);
}

static Operand nearest_in(Dtype dtype, double whole) {
  const Wide low = dtype_lowest(dtype), high = dtype_highest(dtype);
  return operand_of_number(number_integer(whole <= (double)low    ? low
                                          : whole >= (double)high ? high
                                                                  : (Wide)whole));
}

static Operand lower_clamp(LayerCall *c) {
  const Dtype dtype = c->inputs[0].dtype;
  const double low = local(c, "min").number.real, high = local(c, "max").number.real;
  if (!(low <= high)) refuse(c->call, "its min must not be above its max");
  if (dtype_is(dtype, KINDS_INTEGER)) {
    define(c, "min", nearest_in(dtype, ceil(low)));
    define(c, "max", nearest_in(dtype, floor(high)));
  }
  return compute(c);
}

static Operand lower_fake_quantize(LayerCall *c) {
  if (to_integer(c->call, local(c, "levels"), "levels") < 2)
    refuse(c->call, "it needs at least 2 levels");
  return lower_elementwise_layer(c);
}

/* Winitzki's estimate, then two steps of Halley's method. */
static const char inverse_erf[] =
    "x = float64(x); w = log1p(-x * x); t = 2 / (pi * 0.147) + w / 2;"
    "y = copysign(sqrt(sqrt(t * t - w / 0.147) - t), x);"
    "e = (erf(y) - x) * exp(y * y) * (sqrt(pi) / 2); y = y - e / (1 + y * e);"
    "e = (erf(y) - x) * exp(y * y) * (sqrt(pi) / 2); y = y - e / (1 + y * e);"
    "where(abs(x) == 1, x * inf, y)";

const LayerType elementwise_layers[] = {
    {"Add", 1, "a b", NUMBERS, "a + b", BROADCASTS},
    {"Subtract", 1, "a b", NUMBERS, "a - b", BROADCASTS},
    {"Multiply", 1, "a b", NUMBERS, "a * b", BROADCASTS},
    {"Divide", 1, "a b", NUMBERS, "a / b", BROADCASTS " m_pythondiv=true",
     .on_integers = "where(m_pythondiv, a, a - fmod(a, b)) // b"},
    {"Mod", 1, "a b", NUMBERS, "fmod(a, b)", BROADCASTS},
    {"FloorMod", 1, "a b", NUMBERS, "a % b", BROADCASTS},
    {"Power", 1, "a b", NUMBERS, "a ** b", BROADCASTS},
    {"Maximum", 1, "a b", NUMBERS, "maximum(a, b)", BROADCASTS},
    {"Minimum", 1, "a b", NUMBERS, "minimum(a, b)", BROADCASTS},
    {"SquaredDifference", 1, "a b", NUMBERS, "square(a - b)", BROADCASTS},

    {"Equal", 1, "a b", KINDS_REAL, "a == b", BROADCASTS},
    {"NotEqual", 1, "a b", KINDS_REAL, "a != b", BROADCASTS},
    {"Less", 1, "a b", KINDS_REAL, "a < b", BROADCASTS},
    {"LessEqual", 1, "a b", KINDS_REAL, "a <= b", BROADCASTS},
    {"Greater", 1, "a b", KINDS_REAL, "a > b", BROADCASTS},
    {"GreaterEqual", 1, "a b", KINDS_REAL, "a >= b", BROADCASTS},
    {"IsNaN", 10, "x", KIND_FLOAT, "isnan(x)"},
    {"IsFinite", 10, "x", KIND_FLOAT, "isfinite(x)"},
    {"IsInf", 10, "x", KIND_FLOAT, "detect_negative and x == -inf or detect_positive and x == inf",
     "detect_negative=true detect_positive=true"},
    {"LogicalAnd", 1, "a b", KIND_BOOL, "a and b", BROADCASTS},
    {"LogicalOr", 1, "a b", KIND_BOOL, "a or b", BROADCASTS},
    {"LogicalXor", 1, "a b", KIND_BOOL, "a ^ b", BROADCASTS},
    {"Xor", 1, "a b", KIND_BOOL, "a ^ b", BROADCASTS},
    {"LogicalNot", 1, "x", KINDS_REAL, "astype(not x, x.dtype)"},
    {"Select", 1, "condition a b", KIND_BOOL, "where(condition, a, b)", BROADCASTS, lower_select},

    {"BitwiseAnd", 13, "a b", KINDS_EXACT, "a & b", BROADCASTS},
    {"BitwiseOr", 13, "a b", KINDS_EXACT, "a | b", BROADCASTS},
    {"BitwiseXor", 13, "a b", KINDS_EXACT, "a ^ b", BROADCASTS},
    {"BitwiseNot", 13, "x", KINDS_EXACT, "~x"},
    {"BitwiseLeftShift", 15, "a b", KINDS_INTEGER, "a << b", BROADCASTS},
    {"BitwiseRightShift", 15, "a b", KINDS_INTEGER, "a >> b", BROADCASTS},

    {"Abs", 1, "x", NUMBERS, "abs(x)"},
    {"Negative", 1, "x", NUMBERS, "-x"},
    {"Sign", 1, "x", NUMBERS, "sign(x)"},
    {"Floor", 1, "x", NUMBERS, "floor(x)"},
    {"Ceiling", 1, "x", NUMBERS, "ceil(x)"},
    {"Round", 5, "x", NUMBERS,
     "t = trunc(x); where(half_to_even, rint(x), where(abs(x - t) >= 0.5, t + sign(x), t))",
     "mode=half_to_even|half_away_from_zero", .on_integers = "x"},
    {"Sqrt", 1, "x", NUMBERS, "sqrt(x)"},
    {"Exp", 1, "x", NUMBERS, "exp(x)"},
    {"Log", 1, "x", NUMBERS, "log(x)"},
    {"Erf", 1, "x", NUMBERS, "erf(x)"},
    {"ErfInv", 17, "x", KIND_FLOAT, inverse_erf},
    {"Sin", 1, "x", NUMBERS, "sin(x)"},
    {"Cos", 1, "x", NUMBERS, "cos(x)"},
    {"Tan", 1, "x", NUMBERS, "tan(x)"},
    {"Sinh", 1, "x", NUMBERS, "sinh(x)"},
    {"Cosh", 1, "x", NUMBERS, "cosh(x)"},
    {"Tanh", 1, "x", NUMBERS, "tanh(x)"},
    {"Asin", 1, "x", NUMBERS, "asin(x)"},
    {"Acos", 1, "x", NUMBERS, "acos(x)"},
    {"Atan", 1, "x", NUMBERS, "atan(x)"},
    {"Asinh", 4, "x", NUMBERS, "asinh(x)"},
    {"Acosh", 4, "x", NUMBERS, "acosh(x)"},
    {"Atanh", 4, "x", NUMBERS, "atanh(x)"},

    {"Clamp", 1, "x", NUMBERS, "clip(x, min, max)", "min max", lower_clamp},
    {"ReLU", 1, "x", NUMBERS, "maximum(x, 0)"},
    {"PReLU", 1, "x slope", NUMBERS, "where(x >= 0, x, slope * x)", .lower = lower_prelu},
    {"Sigmoid", 1, "x", KIND_FLOAT, "1 / (1 + exp(-x))"},
    {"Elu", 1, "x", KIND_FLOAT, "where(x > 0, x, alpha * expm1(minimum(x, 0)))", "alpha"},
    {"Selu", 1, "x alpha lambda", KIND_FLOAT,
     "lambda * where(x > 0, x, alpha * expm1(minimum(x, 0)))"},
    {"Gelu", 7, "x", KIND_FLOAT,
     "x / 2 * (1 + where(erf, erf(x * sqrt(0.5)), tanh(sqrt(2 / pi) * (x + 0.044715 * x ** 3))))",
     "approximation_mode=erf|tanh"},
    {"Gelu", 2, "x", KIND_FLOAT, "x / 2 * (1 + erf(x * sqrt(0.5)))"},
    {"Swish", 4, "x beta=1", KIND_FLOAT, "x / (1 + exp(x * -beta))"},
    {"HSigmoid", 5, "x", KIND_FLOAT, "clip(x + 3, 0, 6) / 6"},
    {"HSwish", 4, "x", KIND_FLOAT, "x * (clip(x + 3, 0, 6) / 6)"},
    {"HardSigmoid", 1, "x alpha beta", KIND_FLOAT, "clip(alpha * x + beta, 0, 1)"},
    {"SoftPlus", 4, "x", KIND_FLOAT, "maximum(x, 0) + log1p(exp(-abs(x)))"},
    /* x tanh(log(1 + exp(x))), with one transcendental function in place of three. */
    {"Mish", 4, "x", KIND_FLOAT, "e = exp(minimum(x, 20)); n = e * (e + 2); x * (n / (n + 2))"},
    {"SoftSign", 9, "x", KIND_FLOAT, "x / (1 + abs(x))"},
    {"FakeQuantize", 1, "x in_low in_high out_low out_high", KIND_FLOAT,
     "q = rint((x - in_low) / (in_high - in_low) * (levels - 1));"
     "inside = q / (levels - 1) * (out_high - out_low) + out_low;"
     "where(x <= minimum(in_low, in_high), out_low,"
     "      where(x > maximum(in_low, in_high), out_high, inside))",
     BROADCASTS " levels", lower_fake_quantize},

    {"Convert", 1, "x", KINDS_REAL, "astype(x, destination_type)", "destination_type",
     type_formula},
    {"ConvertLike", 1, "x like", KINDS_REAL, "astype(x, like.dtype)", .lower = type_formula},
    {},
};
