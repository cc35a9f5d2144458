/* Expressions: a subset of Python's, parsed into postfix order so that nothing that reads them
 * has to recurse. */
#pragma once

#include "core/arena.h"
#include "core/number.h"

enum { MAX_NESTING = 200 };

typedef enum TermKind {
  TERM_NUMBER,
  TERM_STRING,
  TERM_NAME,
  TERM_NONE,
  TERM_ELLIPSIS,
  TERM_CALL, /* operators too, under the name of their function */
  TERM_TUPLE,
  TERM_LIST,
  TERM_SLICE,     /* of start, stop and step */
  TERM_SUBSCRIPT, /* of a value and a tuple */
  TERM_ATTRIBUTE
} TermKind;

/* Takes its operands off a stack, and leaves its value there. */
typedef struct Term {
  Number number;
  const char *text;    /* a name, function, attribute or string */
  const char *keyword; /* under which the value is passed to a call, or null */
  TermKind kind;
  int operand_count;
  bool chained; /* the first comparison in `a < b < c`: also leaves b for the second */
} Term;

typedef struct Expression {
  Term *terms;
  int count;
} Expression;

/* All fail through the arena, with GRAPHRUN_ERROR_GRAPH. */
const Expression *expression_parse(Arena *arena, const char *text);
/* What stands between square brackets: "4:-4, ::2". Gives a tuple. */
const Expression *expression_parse_subscripts(Arena *arena, const char *text);
/* op="multiply" inputs="a b:C" */
const Expression *expression_of_op(Arena *arena, const char *op, const char *inputs);
/* Numbers and names parted by commas or white space, one term each. Brackets are ignored. */
const Expression *expression_of_list(Arena *arena, const char *text);
/* How many terms that would make. */
int list_length(const char *text);

/* The length of the identifier that starts `text`, or 0. */
size_t identifier_length(const char *text);
/* The value of `nan`, `inf` or `pi`; false for any other name. */
bool builtin_constant(const char *name, Number *number);
