#include "graph/graph.h"

#include <stdlib.h>
#include <string.h>

#include "core/spelling.h"

void graph_blame(const Graph *graph, const Element *element, Error *error) {
  const char *kind = element->recipe ? element->recipe->title : element_kind_names[element->kind];
  if (element->text.name)
    error_prefix(error, "%s '%.200s'", kind, element->text.name);
  else
    error_prefix(error, "%s", kind);
  error_prefix_line(error, graph->path, element->line);
}

int graph_definition(const Graph *graph, const char *name) {
  return table_get(&graph->definition_names, name, strlen(name));
}

const Element *graph_find(const Graph *graph, graphrun_kind kind, const char *name) {
  if (kind == GRAPHRUN_OUTPUT) {
    const int index = table_get(&graph->output_names, name, strlen(name));
    return index < 0 ? nullptr : graph->elements[kind][index];
  }
  const int index = graph_definition(graph, name);
  return index >= 0 && graph->definitions[index]->kind == kind ? graph->definitions[index]
                                                               : nullptr;
}

Label graph_nearest(const Graph *graph, graphrun_kind kind, const char *name) {
  Spelling spelling = {.word = name};
  for (int i = 0; i < graph->counts[kind]; i++)
    spelling_offer(&spelling, graph->elements[kind][i]->text.name);
  return spelling_hint(&spelling);
}

typedef struct Creation {
  Graph *graph;
  const char *path;
  const GraphHeader *header;
} Creation;

static void read_header(void *context) {
  const Creation *creation = context;
  const GraphHeader *header = creation->header;
  Graph *graph = creation->graph;
  Arena *arena = &graph->arena;
  graph->path = arena_string(arena, creation->path);
  graph->name = arena_string(arena, header->name ? header->name : "");
  Number version = number_integer(1);
  if (header->version && (!number_parse(header->version, &version) || version.real != 1))
    arena_fail(arena, GRAPHRUN_ERROR_GRAPH,
               "the graph has version '%s', but this graphrun reads version 1", header->version);
  if (!overflow_parse(header->overflow, &graph->overflow, GRAPHRUN_ERROR_GRAPH, arena->error) ||
      !backend_set_parse(header->backends, &graph->backends, GRAPHRUN_ERROR_GRAPH, arena->error))
    arena_escape(arena);
}

Graph *graph_create(const char *path, int line, const GraphHeader *header, Error *error) {
  Graph *graph = allocate(sizeof *graph, error);
  if (!graph) return nullptr;
  if (arena_try(&graph->arena, error, read_header, &(Creation){graph, path, header})) return graph;
  error_prefix_line(error, path, line);
  graph_free(graph);
  return nullptr;
}

void graph_free(Graph *graph) {
  if (graph) arena_free(&graph->arena);
  free(graph);
}

typedef struct Addition {
  Graph *graph;
  Element element;
} Addition;

static void check_name_is_free(Graph *graph, const Element *element, bool names_value) {
  const char *name = element->text.name;
  const Element *earlier =
      element->kind == GRAPHRUN_OUTPUT ? graph_find(graph, GRAPHRUN_OUTPUT, name) : nullptr;
  const int definition = names_value ? graph_definition(graph, name) : -1;
  if (definition >= 0) earlier = graph->definitions[definition];
  if (!earlier) return;
  arena_fail(&graph->arena, GRAPHRUN_ERROR_GRAPH, "the name is already taken by the %s%s",
             element_kind_names[earlier->kind],
             earlier->line ? arena_printf(&graph->arena, " on line %d", earlier->line) : "");
}

static void check_limits(Graph *graph, graphrun_kind kind) {
  const bool is_port = kind == GRAPHRUN_INPUT || kind == GRAPHRUN_OUTPUT;
  const int limit = is_port ? MAX_INPUTS_OR_OUTPUTS : MAX_NODES;
  if (graph->counts[kind] >= limit)
    arena_fail(&graph->arena, GRAPHRUN_ERROR_GRAPH, "the limit is %d %ss in a graph", limit,
               element_kind_names[kind]);
}

static void add_element(void *context) {
  Addition *addition = context;
  Graph *graph = addition->graph;
  Arena *arena = &graph->arena;
  const graphrun_kind kind = addition->element.kind;
  check_limits(graph, kind);
  Element *element = arena_copy(arena, &addition->element, sizeof *element);
  element_copy_attributes(arena, kind, &element->text);
  element_parse(arena, element, graph->path);
  const bool defines = kind != GRAPHRUN_OUTPUT || element->value || element->recipe;
  const bool names_value = defines && !element->recipe;
  check_name_is_free(graph, element, names_value);

  /* Room is made first, so that running out of memory leaves the graph as it was. */
  const char *name = element->text.name;
  int unused, *defined = &unused, *exported = &unused;
  if (names_value) defined = table_slot(arena, &graph->definition_names, name, strlen(name));
  if (kind == GRAPHRUN_OUTPUT)
    exported = table_slot(arena, &graph->output_names, name, strlen(name));
  graph->definitions =
      arena_grow(arena, graph->definitions, (size_t)graph->definition_count, sizeof(Element *));
  graph->elements[kind] =
      arena_grow(arena, graph->elements[kind], (size_t)graph->counts[kind], sizeof(Element *));

  *exported = element->index = graph->counts[kind]++;
  graph->elements[kind][element->index] = element;
  *defined = element->definition = defines ? graph->definition_count : -1;
  if (defines) graph->definitions[graph->definition_count++] = element;
}

static bool add_or_blame(Graph *graph, Element element, Error *error) {
  if (arena_try(&graph->arena, error, add_element, &(Addition){graph, element})) return true;
  graph_blame(graph, &element, error);
  return false;
}

bool graph_add(Graph *graph, graphrun_kind kind, const graphrun_element *text, int line,
               Error *error) {
  return add_or_blame(graph, (Element){kind, .line = line, .text = *text}, error);
}

bool graph_add_recipe(Graph *graph, graphrun_kind kind, const char *name, const Recipe *recipe,
                      int line, Error *error) {
  return add_or_blame(graph, (Element){kind, .line = line, .text = {name}, .recipe = recipe},
                      error);
}

void graph_add_alias(Graph *graph, const Element *element, const char *alias) {
  const bool is_output = element->kind == GRAPHRUN_OUTPUT;
  Table *names = is_output ? &graph->output_names : &graph->definition_names;
  int *slot = table_slot(&graph->arena, names, alias, strlen(alias));
  if (*slot < 0) *slot = is_output ? element->index : element->definition;
}
