/* The graph as it was written: named elements, parsed but not yet typed. */
#pragma once

#include "core/table.h"
#include "graph/attributes.h"
#include "graph/element.h"

enum { MAX_NODES = 1000000, MAX_INPUTS_OR_OUTPUTS = 65536 };

typedef struct graphrun_graph {
  Arena arena;
  const char *name;
  const char *path; /* of the graph file, or null */
  uint64_t origin;  /* changes with the files or text behind it, which recipes do not keep */
  Overflow overflow;
  BackendSet backends;
  Element **elements[ELEMENT_KINDS];
  int counts[ELEMENT_KINDS];
  Element **definitions; /* all but the outputs that only export another element */
  int definition_count;
  Table definition_names, output_names;
} Graph;

/* The attributes of <graph>; null leaves one out. */
typedef struct GraphHeader {
  const char *name, *version, *overflow, *backends;
} GraphHeader;

/* `path` and `line` are for messages and for the folder of `file` attributes. */
Graph *graph_create(const char *path, int line, const GraphHeader *header, Error *error);
void graph_free(Graph *graph);

/* Checks and copies an element. The message of a failure starts with its file, line and name. */
bool graph_add(Graph *graph, graphrun_kind kind, const graphrun_element *text, int line,
               Error *error);

/* Likewise for a node or an output with a recipe, which is kept. Nothing refers to such an element
 * by name, so only outputs need names that differ. */
bool graph_add_recipe(Graph *graph, graphrun_kind kind, const char *name, const Recipe *recipe,
                      int line, Error *error);

/* Lets `graph_find` know an input or an output by another name too, unless that one is taken. Fails
 * through the graph's arena. */
void graph_add_alias(Graph *graph, const Element *element, const char *alias);

/* See graphrun_graph_add_statements. */
bool graph_add_statements(Graph *graph, const char *statements, Error *error);

/* The number in `definitions` of the element that gives a name its value, or -1. */
int graph_definition(const Graph *graph, const char *name);
/* The element of one kind that has this name, or null. */
const Element *graph_find(const Graph *graph, graphrun_kind kind, const char *name);
/* "; did you mean ...?" among the elements of one kind, or nothing. */
Label graph_nearest(const Graph *graph, graphrun_kind kind, const char *name);
/* Puts the element's file, line and name before the message. */
void graph_blame(const Graph *graph, const Element *element, Error *error);
