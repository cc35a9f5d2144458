/* One element of a graph: its attributes as text, and what they mean. */
#pragma once

#include "graph/backend_set.h"
#include "graph/expression.h"
#include "ops/overflow.h"

struct Lowering;
struct Operand;

/* Stands in for an expression, where what a node of another format means depends on its operands'
 * types, shapes or folded values. A format embeds this struct at the start of its own. */
typedef struct Recipe {
  const char *title;  /* what messages call such a node */
  const int *sources; /* the definitions that it uses, which are lowered before it */
  int source_count;
  struct Operand (*lower)(struct Lowering *lowering, const struct Recipe *recipe);
} Recipe;

typedef struct SizeBounds {
  int64_t lowest, highest;
} SizeBounds;

typedef struct Element {
  graphrun_kind kind;
  int index;             /* among the elements of its kind */
  int definition;        /* among the graph's definitions; -1 if it only exports one */
  int line;              /* 0 if it came from no file */
  graphrun_element text; /* `file` is joined to the graph's folder */
  const char *folder;    /* that an output's `file` may not leave, or null */
  Dtype dtype;
  Overflow overflow;
  BackendSet backends;                     /* empty if it names none */
  const Expression *value, *shape, *valid; /* null if absent */
  const Recipe *recipe;                    /* in place of `value`, or null */
  const SizeBounds *bounds;                /* for each axis of `shape`, or null */
  bool raw, big_endian;
  int64_t offset;
} Element;

/* Fills in an element from its `kind` and `text`, or fails through the arena. */
void element_parse(Arena *arena, Element *element, const char *graph_path);

/* Whether a `nodata` setting says that there is none. */
bool nodata_is_none(const char *text);
