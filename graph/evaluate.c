/* Runs an expression's terms on a stack of operands. */
#include <string.h>

#include "core/spelling.h"
#include "graph/lowering.h"

[[noreturn]] static void refuse_name(const Lowering *lowering, const char *name) {
  const Graph *graph = lowering->graph;
  Spelling spelling = {.word = name};
  for (int i = 0; i < graph->definition_count; i++)
    if (graph->definitions[i] != lowering->element)
      spelling_offer(&spelling, graph->definitions[i]->text.name);
  for (int i = 0; i < graph->counts[GRAPHRUN_INPUT]; i++) {
    const char *shape = graph->elements[GRAPHRUN_INPUT][i]->text.shape;
    if (shape) spelling_offer_words(&spelling, shape);
  }
  spelling_offer_words(&spelling, "nan inf nodata True False None");
  refuse(&lowering->call, "unknown name '%.200s'%s", name, spelling_hint(&spelling).text);
}

static Operand look_up(const Lowering *lowering, const char *name) {
  for (const Local *local = lowering->locals; local && local->name; local++)
    if (strcmp(name, local->name) == 0) return local->value;
  const int definition = lowering->locals ? -1 : graph_definition(lowering->graph, name);
  if (definition >= 0) return lowering->values[definition];
  const int64_t size = bindings_dimension(lowering->bindings, name);
  if (size != UNKNOWN_SIZE) return operand_of_number(number_integer(size));
  Number constant;
  if (builtin_constant(name, &constant)) return operand_of_number(constant);
  if (strcmp(name, "nodata") == 0) return (Operand){OPERAND_NODATA};
  if (dtype_named(name)) return (Operand){OPERAND_DTYPE, .dtype = dtype_named(name)};
  refuse_name(lowering, name);
}

static Operand attribute(Lowering *lowering, Operand x, const char *name) {
  Call *call = &lowering->call;
  if (strcmp(name, "dtype") == 0)
    return (Operand){OPERAND_DTYPE, .dtype = to_tensor(call, x).dtype};
  if (strcmp(name, "real") == 0 || strcmp(name, "imag") == 0) return apply_unary(call, name, x);
  if (strcmp(name, "T") == 0) return apply_unary(call, "transpose", x);
  if (strcmp(name, "shape") != 0)
    refuse(call, "unknown attribute '.%s'; there are dtype, shape, real, imag and T", name);
  const Shape *shape = to_tensor(call, x).shape;
  Operand *sizes = ARENA_NEW(lowering->program->arena, Operand, shape->rank);
  for (int axis = 0; axis < shape->rank; axis++)
    sizes[axis] = operand_of_number(number_integer(shape->dims[axis]));
  return (Operand){OPERAND_TUPLE, .items = sizes, .count = shape->rank};
}

static Operand sequence(const Lowering *lowering, OperandKind kind, const Operand *items,
                        int count) {
  return (Operand){kind, .count = count,
                   .items =
                       arena_copy(lowering->program->arena, items, (size_t)count * sizeof *items)};
}

static Operand evaluate_term(Lowering *lowering, const Term *term, const Operand *operands,
                             const char *const *keywords) {
  const int count = term->operand_count;
  switch (term->kind) {
  case TERM_NUMBER: return operand_of_number(term->number);
  case TERM_STRING: return (Operand){OPERAND_STRING, .text = term->text};
  case TERM_NAME: return look_up(lowering, term->text);
  case TERM_ELLIPSIS: return (Operand){OPERAND_ELLIPSIS};
  case TERM_CALL:
    return op_apply(lowering->program, lowering->call.overflow, term->text, operands, keywords,
                    count);
  case TERM_TUPLE: return sequence(lowering, OPERAND_TUPLE, operands, count);
  case TERM_LIST: return sequence(lowering, OPERAND_LIST, operands, count);
  case TERM_SLICE: return sequence(lowering, OPERAND_SLICE, operands, count);
  case TERM_SUBSCRIPT: return op_subscript(lowering->program, operands[0], operands[1]);
  case TERM_ATTRIBUTE: return attribute(lowering, operands[0], term->text);
  default: return (Operand){OPERAND_NONE};
  }
}

Operand evaluate(Lowering *lowering, const Expression *expression) {
  if (expression->count > lowering->stack_size) {
    lowering->stack_size = 2 * expression->count;
    lowering->stack = ARENA_NEW(lowering->program->arena, Operand, lowering->stack_size);
    lowering->keywords = ARENA_NEW(lowering->program->arena, const char *, lowering->stack_size);
  }
  Operand *stack = lowering->stack;
  const char **keywords = lowering->keywords;
  int depth = 0;
  for (const Term *term = expression->terms; term < expression->terms + expression->count; term++) {
    depth -= term->operand_count;
    stack[depth] = evaluate_term(lowering, term, stack + depth, keywords + depth);
    keywords[depth] = term->keyword;
    depth += 1 + term->chained;
  }
  return stack[0];
}

Operand evaluate_formula(Lowering *lowering, const Expression *formula, const Local *locals) {
  lowering->locals = locals;
  const Operand value = evaluate(lowering, formula);
  lowering->locals = nullptr;
  return value;
}
