/* The types of layer that graphrun computes, and what their lowering is written with. */
#pragma once

#include "formats/openvino/weights.h"
#include "graph/lowering.h"

typedef struct LayerCall LayerCall;

#define NUMBERS (KINDS_INTEGER | KIND_FLOAT)

/* `operands` and `attributes` are lists of names, by which formulas and `lower` know them.
 *
 *   x  x=1  x=      an operand that is required, that has a default, or that is otherwise None
 *   x...            any number of operands
 *   a  a=1          an attribute that is a number or a boolean, required or with a default
 *   a_type  a_mask  an attribute that is an element type, or a list
 *   a=one|two       an attribute that is one of these words, by default the first; each word is
 *                   then a name, true or false
 *
 * A formula is an expression of our ops, after any number of steps such as "t = x * x;". */
typedef struct LayerType {
  const char *name;
  int first_opset;
  const char *operands;
  Kind kinds; /* of the first operand */
  const char *formula;
  const char *attributes;
  Operand (*lower)(LayerCall *c); /* by default, its group's */
  const char *on_integers;        /* the formula for them, where it differs */
  const char *on_nothing;         /* what a reduction of no elements gives, where it differs */
  bool splits;                    /* it has any number of outputs, and lowers to a tuple */
} LayerType;

/* Each ends with a type without a name. Later revisions of a layer come first. */
extern const LayerType elementwise_layers[], shape_layers[], indexing_layers[], reduction_layers[];
Operand lower_elementwise_layer(LayerCall *c);
Operand lower_reduction_layer(LayerCall *c);

/* A layer in the graph. */
typedef struct LayerNode {
  Recipe recipe;
  const Layer *layer;
  const LayerType *type;
  Operand (*lower)(LayerCall *c);
  Local *locals; /* the operands with their defaults, then the attributes */
  int local_count, operand_count;
  const Constant *constant; /* of a Const */
} LayerNode;

/* ---- layer_node.c ---------------------------------------------------------------------------- */

/* Null if graphrun does not compute such a layer. */
LayerNode *layer_node_create(Net *net, const Layer *layer);
/* Checks its ports, and reads its attributes and data. Its sources have their definitions. */
void layer_node_complete(LayerNode *node, Weights *weights);

/* ---- layer_call.c ---------------------------------------------------------------------------- */

enum { MOST_LOCALS = 24 };

struct LayerCall {
  Lowering *lowering;
  Call *call;
  const LayerNode *node;
  Tensor *inputs;
  int input_count;
  Local locals[MOST_LOCALS + 1];
};

/* The `lower` of every LayerNode's recipe. */
Operand layer_lower(Lowering *lowering, const Recipe *recipe);

/* None if nothing has the name. */
Operand local(const LayerCall *c, const char *name);
bool local_flag(const LayerCall *c, const char *name);
void define(LayerCall *c, const char *name, Operand value);
void define_integer(LayerCall *c, const char *name, int64_t value);
void define_sizes(LayerCall *c, const char *name, const Shape *sizes);
Operand formula(LayerCall *c, const char *text);
/* The layer's own formula for its first operand's type. */
Operand type_formula(LayerCall *c);

/* Fails unless the inputs from `first` on have one type. */
void require_one_dtype(const LayerCall *c, int first);

/* An operand that must be known before the run: its elements as a tuple of numbers, */
Operand known_numbers(LayerCall *c, const char *name);
/* as integers, of which there are none if the operand was left out, */
Shape known_integers(LayerCall *c, const char *name);
/* as a set of axes, one bit for each, */
uint32_t known_axes(LayerCall *c, const char *name, int rank);
/* or its only element. */
Operand known_scalar(LayerCall *c, const char *name);

/* Whether a tensor is a constant whose elements are folded as soon as it is made. */
bool is_small_constant(const Program *p, Tensor x);

static inline Operand integer_operand(int64_t value) {
  return operand_of_number(number_integer(value));
}
