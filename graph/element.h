/* One element of a graph: its attributes as text, and what they mean. */
#pragma once

#include "graph/backend_set.h"
#include "graph/expression.h"
#include "ops/overflow.h"

typedef struct Element {
  graphrun_kind kind;
  int index;             /* among the elements of its kind */
  int line;              /* 0 if it came from no file */
  graphrun_element text; /* `file` is joined to the graph's folder */
  Dtype dtype;
  Overflow overflow;
  BackendSet backends;                     /* empty if it names none */
  const Expression *value, *shape, *valid; /* NULL if absent */
  bool raw, big_endian;
  int64_t offset;
} Element;

/* Fills in an element from its `kind` and `text`, or fails through the arena. */
void element_parse(Arena *arena, Element *element, const char *graph_path);

/* Whether a `nodata` setting says that there is none. */
bool nodata_is_none(const char *text);
