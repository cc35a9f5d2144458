/* Reductions. The result keeps the operand's type, and an empty list of axes reduces nothing. */
#include <float.h>

#include "formats/openvino/layer_type.h"

static void define_finite_limits(LayerCall *c, Dtype dtype) {
  static const double largest[DTYPE_COUNT] = {[GRAPHRUN_FLOAT16] = 65504,
                                              [GRAPHRUN_BFLOAT16] = 0x1.fep127,
                                              [GRAPHRUN_FLOAT32] = FLT_MAX,
                                              [GRAPHRUN_FLOAT64] = DBL_MAX};
  const bool is_float = dtype_is(dtype, KIND_FLOAT);
  define(c, "lowest",
         operand_of_number(is_float ? number_float(-largest[dtype])
                                    : number_integer(dtype_lowest(dtype))));
  define(c, "highest",
         operand_of_number(is_float ? number_float(largest[dtype])
                                    : number_integer(dtype_highest(dtype))));
}

static Operand reduce_nothing(LayerCall *c) {
  define_finite_limits(c, c->inputs[0].dtype);
  define(c, "value", formula(c, c->node->type->on_nothing));
  return formula(c, "shape = any(x, axis=axes, keepdims=keep_dims).shape;"
                    "broadcast_to(astype(value, x.dtype), shape)");
}

Operand lower_reduction_layer(LayerCall *c) {
  const Tensor x = c->inputs[0];
  const uint32_t set = known_axes(c, "axes", x.shape->rank);
  Shape axes = {};
  int64_t count = 1;
  for (int axis = 0; axis < x.shape->rank; axis++)
    if (set >> axis & 1) {
      axes.dims[axes.rank++] = axis;
      count *= x.shape->dims[axis];
    }
  define_sizes(c, "axes", &axes);
  define_integer(c, "count", count);
  if (count == 0 && c->node->type->on_nothing) return reduce_nothing(c);
  return operand_of_tensor(tensor_cast(c->call, type_formula(c).tensor, x.dtype));
}

#define ALONG ", axis=axes, keepdims=keep_dims)"

static const char keep_dims[] = "keep_dims=false";

const LayerType reduction_layers[] = {
    {"ReduceSum", 1, "x axes", NUMBERS, "sum(x" ALONG, keep_dims},
    {"ReduceProd", 1, "x axes", NUMBERS, "prod(x" ALONG, keep_dims},
    {"ReduceMean", 1, "x axes", NUMBERS, "mean(x" ALONG, keep_dims,
     .on_integers = "total = sum(x" ALONG "; (total - fmod(total, count)) // count",
     .on_nothing = "0"},
    {"ReduceMax", 1, "x axes", KINDS_REAL, "max(x" ALONG, keep_dims, .on_nothing = "lowest"},
    {"ReduceMin", 1, "x axes", KINDS_REAL, "min(x" ALONG, keep_dims, .on_nothing = "highest"},
    {"ReduceLogicalAnd", 1, "x axes", KIND_BOOL, "all(x" ALONG, keep_dims},
    {"ReduceLogicalOr", 1, "x axes", KIND_BOOL, "any(x" ALONG, keep_dims},
    {"ReduceL1", 4, "x axes", NUMBERS, "sum(abs(x)" ALONG, keep_dims},
    {"ReduceL2", 4, "x axes", NUMBERS, "sqrt(sum(square(float64(x))" ALONG ")", keep_dims},
    {},
};
