/* A graph typed on one line: "d = a - b; ratio = d / (a + b)". */
#include <string.h>

#include "graph/graph.h"

static const char spaces[] = " \t\r";

typedef struct Statements {
  Graph *graph;
  const char *text;
} Statements;

static size_t statement_length(const char *text) {
  size_t length = 0;
  for (int depth = 0; text[length] && (depth > 0 || !strchr(";\n", text[length])); length++)
    depth += (strchr("([", text[length]) != nullptr) - (strchr(")]", text[length]) != nullptr);
  return length;
}

static void add(Graph *graph, graphrun_kind kind, const graphrun_element *text) {
  if (!graph_add(graph, kind, text, 0, graph->arena.error)) arena_escape(&graph->arena);
}

static void add_statement(Graph *graph, const char *statement) {
  const size_t name_length = identifier_length(statement);
  const char *sign = statement + name_length + strspn(statement + name_length, spaces);
  graphrun_element text = {.name = "result", .expr = statement};
  if (name_length && sign[0] == '=' && sign[1] != '=') {
    text.name = arena_substring(&graph->arena, statement, name_length);
    text.expr = sign + 1 + strspn(sign + 1, spaces);
  }
  add(graph, text.name[0] == '_' ? GRAPHRUN_NODE : GRAPHRUN_OUTPUT, &text);
}

static bool has_meaning(const Graph *graph, const char *name) {
  Number constant;
  return graph_definition(graph, name) >= 0 || builtin_constant(name, &constant) ||
         dtype_named(name) || strcmp(name, "nodata") == 0;
}

static void add_missing_inputs(Graph *graph, const Expression *expression) {
  for (const Term *term = expression->terms; term < expression->terms + expression->count; term++)
    if (term->kind == TERM_NAME && !has_meaning(graph, term->text))
      add(graph, GRAPHRUN_INPUT, &(graphrun_element){.name = term->text});
}

static void add_statements(void *context) {
  const Statements *statements = context;
  Graph *graph = statements->graph;
  const int first = graph->definition_count;
  for (const char *at = statements->text; *(at += strspn(at, " \t\r\n;"));) {
    const size_t length = statement_length(at);
    add_statement(graph, arena_substring(&graph->arena, at, length));
    at += length;
  }
  const int end = graph->definition_count;
  for (int i = first; i < end; i++) add_missing_inputs(graph, graph->definitions[i]->value);
}

bool graph_add_statements(Graph *graph, const char *statements, Error *error) {
  return arena_try(&graph->arena, error, add_statements, &(Statements){graph, statements});
}
