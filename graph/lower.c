/* Visits the elements, each after those that it uses, and gives each its value. */
#include <string.h>

#include "graph/lowering.h"
#include "ops/truth.h"

static void enter(Lowering *lowering, const Element *element) {
  const Bindings *bindings = lowering->bindings;
  const Graph *graph = lowering->graph;
  const Overflow modes[] = {element->overflow, bindings->overflow, graph->overflow, OVERFLOW_ERROR};
  const Overflow *mode = modes;
  while (*mode == OVERFLOW_UNSET) mode++;

  BackendSet backends = element->backends;
  const BackendSet asked = bindings->backends;
  if (backend_set_is_empty(backends))
    backends = backend_set_is_empty(asked) ? graph->backends : asked;
  if (backend_set_is_empty(backends)) backends = backend_set_all();
  lowering->element = element;
  if (!backend_set_is_empty(asked) && !backend_set_overlaps(asked, backends))
    arena_fail(lowering->program->arena, GRAPHRUN_ERROR_BACKEND,
               "it may run only on %s, but the run is limited to %s",
               backend_set_label(backends).text, backend_set_label(asked).text);
  if (!backend_set_is_empty(asked)) backends = backend_set_intersection(backends, asked);

  lowering->call = (Call){lowering->program, *mode, .fault = VALUE_FALSE};
  lowering->program->node = element;
  lowering->program->backends = backends.bits;
}

static ValueId load_part(Program *p, const InputType *type, const Data *data, int part) {
  const Dtype held = held_dtype(type->dtype), word = dtype_of(KIND_UNSIGNED, dtype_size(held));
  const Shape *shape = program_shape(p, &type->shape);
  if (held == GRAPHRUN_BOOL) return truth_of(p, program_input(p, data, part, word, shape));
  if (!type->byte_swapped || dtype_size(held) == 1)
    return program_input(p, data, part, held, shape);
  return program_bitcast(
      p, unary(p, PRIMITIVE_SWAP_BYTES, program_input(p, data, part, word, shape)), held);
}

static Operand lower_input(Lowering *lowering, const Element *input) {
  Program *p = lowering->program;
  const InputType *type = &lowering->inputs[input->index];
  const bool is_complex = dtype_is(type->dtype, KIND_COMPLEX);
  Data *data = ARENA_NEW(p->arena, Data, 1);
  *data = (Data){input->index, input->text.name, nullptr, 1 + is_complex,
                 .is_bool = type->dtype == GRAPHRUN_BOOL};
  p->node = nullptr; /* reading an input is no node's work, and suits any backend */
  p->backends = UINT32_MAX;
  Tensor tensor = tensor_of(
      type->dtype, program_shape(p, &type->shape),
      (Parts){load_part(p, type, data, 0), is_complex ? load_part(p, type, data, 1) : NO_VALUE});
  tensor.valid = input_validity(lowering, tensor);
  return operand_of_tensor(tensor);
}

static Operand lower_const(Lowering *lowering, const Element *element) {
  const int count = element->value->count;
  Number *numbers = ARENA_NEW(lowering->program->arena, Number, count);
  for (int i = 0; i < count; i++) numbers[i] = element->value->terms[i].number;
  const Shape shape = element->shape ? bindings_declared_shape(lowering->bindings, element)
                                     : (Shape){count != 1, {count}};
  for (int axis = 0; element->shape && axis < shape.rank; axis++)
    if (shape.dims[axis] == UNKNOWN_SIZE)
      refuse(&lowering->call, "unknown dimension '%s'", element->shape->terms[axis].text);
  return operand_of_tensor(
      constant_tensor(&lowering->call, element->text.name, numbers, count, element->dtype, &shape));
}

static Operand lower_param(Lowering *lowering, const Element *param) {
  const Number number = bindings_param(lowering->bindings, param);
  if (!param->dtype) return operand_of_number(number);
  return operand_of_tensor(
      constant_tensor(&lowering->call, param->text.name, &number, 1, param->dtype, &(Shape){}));
}

static Operand lower_definition(Lowering *lowering, const Element *element) {
  enter(lowering, element);
  if (element->recipe) return element->recipe->lower(lowering, element->recipe);
  switch (element->kind) {
  case GRAPHRUN_INPUT: return lower_input(lowering, element);
  case GRAPHRUN_CONST: return lower_const(lowering, element);
  case GRAPHRUN_PARAM: return lower_param(lowering, element);
  default: return evaluate(lowering, element->value);
  }
}

/* ---- Order ----------------------------------------------------------------------------------- */

typedef enum Progress { UNVISITED, WAITING, LOWERED } Progress;

typedef struct Visit {
  int definition, next_use;
} Visit;

/* A depth-first search on a stack of its own: a chain may be a million nodes long. */
typedef struct Search {
  Progress *progress;
  Visit *path;
  int depth;
} Search;

[[noreturn]] static void refuse_cycle(Lowering *lowering, const Search *search, int definition) {
  enum { MOST_NAMES = 8 };
  Element *const *definitions = lowering->graph->definitions;
  int start = search->depth - 1;
  while (search->path[start].definition != definition) start--;
  const char *cycle = "";
  for (int i = start; i < search->depth && i <= start + MOST_NAMES; i++)
    cycle = arena_printf(lowering->program->arena, "%s%.80s -> ", cycle,
                         i < start + MOST_NAMES ? definitions[search->path[i].definition]->text.name
                                                : "...");
  enter(lowering, definitions[definition]);
  refuse(&lowering->call, "it depends on itself, through the cycle %s%.80s", cycle,
         definitions[definition]->text.name);
}

/* The next definition that this one uses and that is not lowered yet, or -1. */
static int next_dependency(const Lowering *lowering, const Search *search, Visit *visit) {
  const Element *element = lowering->graph->definitions[visit->definition];
  const Expression *uses = element->kind == GRAPHRUN_INPUT ? element->valid : element->value;
  while (element->recipe && visit->next_use < element->recipe->source_count) {
    const int used = element->recipe->sources[visit->next_use++];
    if (search->progress[used] != LOWERED) return used;
  }
  while (uses && visit->next_use < uses->count) {
    const Term *term = &uses->terms[visit->next_use++];
    const int used = term->kind == TERM_NAME ? graph_definition(lowering->graph, term->text) : -1;
    if (used >= 0 && search->progress[used] != LOWERED) return used;
  }
  return -1;
}

static void lower_with_dependencies(Lowering *lowering, Search *search, int definition) {
  if (search->progress[definition] == LOWERED) return;
  for (search->path[search->depth++] = (Visit){definition}; search->depth;) {
    Visit *visit = &search->path[search->depth - 1];
    search->progress[visit->definition] = WAITING;
    const int used = next_dependency(lowering, search, visit);
    if (used >= 0) {
      if (search->progress[used] == WAITING) refuse_cycle(lowering, search, used);
      search->path[search->depth++] = (Visit){used};
      continue;
    }
    lowering->values[visit->definition] =
        lower_definition(lowering, lowering->graph->definitions[visit->definition]);
    search->progress[visit->definition] = LOWERED;
    search->depth--;
  }
}

static void lower_outputs(Lowering *lowering, Search *search) {
  const Graph *graph = lowering->graph;
  for (int i = 0; i < graph->counts[GRAPHRUN_OUTPUT]; i++) {
    if (lowering->bindings->unwanted && lowering->bindings->unwanted[i]) continue;
    const Element *output = graph->elements[GRAPHRUN_OUTPUT][i];
    const int definition =
        output->definition >= 0 ? output->definition : graph_definition(graph, output->text.name);
    if (definition >= 0) lower_with_dependencies(lowering, search, definition);
    /* An export is written by whatever computes it. */
    const bool computed = definition >= 0 && graph->definitions[definition]->kind == GRAPHRUN_NODE;
    enter(lowering, computed ? graph->definitions[definition] : output);
    lowering->program->node = lowering->element = output;
    Term name = {.kind = TERM_NAME, .text = output->text.name};
    lower_output(lowering, definition >= 0 ? lowering->values[definition]
                                           : evaluate(lowering, &(Expression){&name, 1}));
  }
}

static void lower_all(void *context) {
  Lowering *lowering = context;
  Program *p = lowering->program;
  const int count = lowering->graph->definition_count;
  Search search = {ARENA_NEW(p->arena, Progress, count), ARENA_NEW(p->arena, Visit, count)};
  lowering->values = ARENA_NEW(p->arena, Operand, count);
  lower_outputs(lowering, &search);

  /* What no output uses must still make sense, but is never run. */
  const int needed = p->requirement_count;
  for (int i = 0; i < count; i++) lower_with_dependencies(lowering, &search, i);
  p->requirement_count = needed;
}

void lower_graph(Lowered *lowered, Arena *arena, const Bindings *bindings, const InputType *inputs,
                 const bool *summarised) {
  const Graph *graph = bindings->graph;
  Bindings own = *bindings; /* so that failures come through this arena */
  own.arena = arena;
  if (graph->counts[GRAPHRUN_OUTPUT] == 0)
    arena_fail(arena, GRAPHRUN_ERROR_GRAPH, "%s%sthe graph has no output",
               graph->path ? graph->path : "", graph->path ? ": " : "");
  *lowered = (Lowered){.outputs = ARENA_NEW(arena, graphrun_type, graph->counts[GRAPHRUN_OUTPUT])};
  program_start(&lowered->program, arena);
  Lowering lowering = {lowered, &lowered->program, graph, &own, inputs, summarised};
  lowering.folder.program = lowering.program;
  if (arena_try(arena, arena->error, lower_all, &lowering)) return;
  if (lowering.element) graph_blame(graph, lowering.element, arena->error);
  arena_escape(arena);
}
