/* Lowers one layer: names its operands, runs its type's lowering, and folds a small result. */
#include <string.h>

#include "formats/openvino/layer_type.h"

enum { SMALL_CONSTANT = 64 /* elements */ };

Operand local(const LayerCall *c, const char *name) {
  for (const Local *known = c->locals; known->name; known++)
    if (strcmp(known->name, name) == 0) return known->value;
  return (Operand){OPERAND_NONE};
}

bool local_flag(const LayerCall *c, const char *name) {
  return to_flag(c->call, local(c, name), name);
}

void define(LayerCall *c, const char *name, Operand value) {
  Local *slot = c->locals;
  while (slot->name && strcmp(slot->name, name) != 0) slot++;
  if (slot == c->locals + MOST_LOCALS) refuse(c->call, "its formula has too many names");
  *slot = (Local){name, value};
}

void define_integer(LayerCall *c, const char *name, int64_t value) {
  define(c, name, integer_operand(value));
}

void define_sizes(LayerCall *c, const char *name, const Shape *sizes) {
  Operand *items = ARENA_NEW(c->call->program->arena, Operand, sizes->rank);
  for (int i = 0; i < sizes->rank; i++) items[i] = integer_operand(sizes->dims[i]);
  define(c, name, (Operand){OPERAND_TUPLE, .items = items, .count = sizes->rank});
}

Operand formula(LayerCall *c, const char *text) {
  Arena *arena = c->call->program->arena;
  for (const char *end; (end = strchr(text, ';')); text = end + 1 + strspn(end + 1, " ")) {
    const char *value = strchr(text, '=') + 1;
    define(c, arena_substring(arena, text, identifier_length(text)),
           formula(c, arena_substring(arena, value, (size_t)(end - value))));
  }
  return evaluate_formula(c->lowering, expression_parse(arena, text), c->locals);
}

Operand type_formula(LayerCall *c) {
  const LayerType *type = c->node->type;
  const bool differs = type->on_integers && dtype_is(c->inputs[0].dtype, KINDS_INTEGER);
  return formula(c, differs ? type->on_integers : type->formula);
}

void require_one_dtype(const LayerCall *c, int first) {
  for (int i = first + 1; i < c->input_count; i++)
    if (c->inputs[i].dtype != c->inputs[first].dtype)
      refuse(c->call, "its inputs must have one type, but are %s and %s",
             dtype_name(c->inputs[first].dtype), dtype_name(c->inputs[i].dtype));
}

/* ---- Operands that are known before the run -------------------------------------------------- */

Operand known_numbers(LayerCall *c, const char *name) {
  const Operand operand = local(c, name);
  if (operand.kind == OPERAND_NONE) return (Operand){OPERAND_TUPLE};
  const Tensor x = operand.tensor;
  if (x.shape->rank > 1)
    refuse(c->call, "its input '%s' has shape %s, but at most one axis is allowed", name,
           shape_label(x.shape).text);
  Folder *folder = &c->lowering->folder;
  const Number *numbers = fold_elements(folder, x);
  if (!numbers)
    refuse(c->call, "its input '%s' must be known before the run, but %s", name,
           folder->met_input ? "depends on the values of a Parameter"
                             : "has a fault, or takes over 2^20 steps to work out");
  const int count = (int)shape_count(x.shape);
  Operand *items = ARENA_NEW(c->call->program->arena, Operand, count);
  for (int i = 0; i < count; i++) items[i] = operand_of_number(numbers[i]);
  return (Operand){OPERAND_TUPLE, .items = items, .count = count};
}

Shape known_integers(LayerCall *c, const char *name) {
  return to_integers(c->call, known_numbers(c, name), name);
}

uint32_t known_axes(LayerCall *c, const char *name, int rank) {
  const Operand axes = known_numbers(c, name);
  uint32_t set = 0;
  for (int i = 0; i < axes.count; i++) set |= UINT32_C(1) << to_axis(c->call, axes.items[i], rank);
  return set;
}

Operand known_scalar(LayerCall *c, const char *name) {
  const Operand numbers = known_numbers(c, name);
  if (numbers.count != 1)
    refuse(c->call, "its input '%s' must be one number, but holds %d", name, numbers.count);
  return numbers.items[0];
}

/* ---- Lowering -------------------------------------------------------------------------------- */

bool is_small_constant(const Program *p, Tensor x) {
  const Value *value = value_of(p, x.parts.re);
  const bool stored = value->kind == VALUE_INPUT && ((const Data *)value->detail)->bytes;
  return (stored || value->kind == VALUE_CONSTANT) && shape_count(x.shape) <= SMALL_CONSTANT;
}

/* So a compressed scale becomes a plain number, and sizes cost the run nothing. */
static Operand fold_if_small(LayerCall *c, Operand result) {
  const Tensor x = result.tensor;
  if (result.kind != OPERAND_TENSOR || shape_count(x.shape) > SMALL_CONSTANT) return result;
  for (int i = 0; i < c->input_count; i++)
    if (!is_small_constant(c->call->program, c->inputs[i])) return result;
  const Number *numbers = fold_elements(&c->lowering->folder, x);
  if (!numbers) return result;
  return operand_of_tensor(constant_tensor(c->call, c->node->layer->name, numbers,
                                           shape_count(x.shape), x.dtype, x.shape));
}

static void take_inputs(LayerCall *c) {
  const LayerNode *node = c->node;
  for (int i = 0; i < node->local_count; i++) c->locals[i] = node->locals[i];
  for (int i = 0; i < c->input_count; i++) {
    Operand value = c->lowering->values[node->recipe.sources[i]];
    if (value.kind == OPERAND_TUPLE) value = value.items[node->layer->inputs[i].port];
    if (i < node->operand_count) c->locals[i].value = value;
    c->inputs[i] = value.tensor;
  }
  if (c->input_count && !dtype_is(c->inputs[0].dtype, node->type->kinds))
    refuse(c->call, "its first input cannot be %s", dtype_name(c->inputs[0].dtype));
}

Operand layer_lower(Lowering *lowering, const Recipe *recipe) {
  const LayerNode *node = (const LayerNode *)recipe;
  LayerCall c = {lowering, &lowering->call, node,
                 ARENA_NEW(lowering->program->arena, Tensor, recipe->source_count),
                 recipe->source_count};
  take_inputs(&c);
  return fold_if_small(&c, node->lower(&c));
}
