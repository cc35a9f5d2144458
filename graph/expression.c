/* A precedence-climbing parser. It loops along flat chains, and recurses only into nesting. */
#include "graph/expression.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

typedef enum Precedence {
  OR = 1,
  AND,
  NOT,
  COMPARISON,
  BIT_OR,
  BIT_XOR,
  BIT_AND,
  SHIFT,
  SUM,
  PRODUCT,
  UNARY,
  POWER,
  ATOM
} Precedence;

typedef struct Operator {
  const char *symbol, *function;
  Precedence precedence;
} Operator;

/* A symbol comes before any that is a prefix of it. */
static const Operator infix_operators[] = {
    {"or", "logical_or", OR},         {"and", "logical_and", AND},
    {"<<", "left_shift", SHIFT},      {">>", "right_shift", SHIFT},
    {"==", "equal", COMPARISON},      {"!=", "not_equal", COMPARISON},
    {"<=", "less_equal", COMPARISON}, {">=", "greater_equal", COMPARISON},
    {"<", "less", COMPARISON},        {">", "greater", COMPARISON},
    {"|", "bitwise_or", BIT_OR},      {"^", "bitwise_xor", BIT_XOR},
    {"&", "bitwise_and", BIT_AND},    {"+", "add", SUM},
    {"-", "subtract", SUM},           {"**", "power", POWER},
    {"//", "floor_divide", PRODUCT},  {"*", "multiply", PRODUCT},
    {"/", "divide", PRODUCT},         {"%", "remainder", PRODUCT},
};

static const Operator prefix_operators[] = {
    {"not", "logical_not", NOT},
    {"-", "negative", UNARY},
    {"+", "positive", UNARY},
    {"~", "invert", UNARY},
};

static const char spaces[] = " \t\r\n", list_separators[] = ", \t\r\n";

typedef struct Parser {
  Arena *arena;
  const char *text, *at;
  Expression *expression;
  int depth;
} Parser;

static Precedence parse_operators(Parser *parser, Precedence lowest);

[[noreturn]] static void reject(const Parser *parser, const char *cause) {
  enum { CONTEXT = 24 };
  const char *at = parser->at;
  if (!*at)
    arena_fail(parser->arena, GRAPHRUN_ERROR_GRAPH, "%s, at the end of '%s%s'", cause,
               at - parser->text > CONTEXT ? "..." : "", at - min64(at - parser->text, CONTEXT));
  arena_fail(parser->arena, GRAPHRUN_ERROR_GRAPH, "%s, at character %td: '%.*s%s'", cause,
             at - parser->text + 1, CONTEXT, at, strlen(at) > CONTEXT ? "..." : "");
}

static bool is_letter(char c) {
  return ((c | ' ') >= 'a' && (c | ' ') <= 'z') || c == '_' || (unsigned char)c >= 0x80;
}

size_t identifier_length(const char *text) {
  size_t length = 0;
  while (is_letter(text[length]) || (length && text[length] >= '0' && text[length] <= '9'))
    length++;
  return length;
}

bool builtin_constant(const char *name, Number *number) {
  if (strcmp(name, "nan") == 0)
    *number = number_float(NAN);
  else if (strcmp(name, "inf") == 0)
    *number = number_float(INFINITY);
  else if (strcmp(name, "pi") == 0)
    *number = number_float(M_PI);
  else
    return false;
  return true;
}

static void advance(Parser *parser, size_t length) {
  parser->at += length;
  parser->at += strspn(parser->at, spaces);
}

static bool sees(const Parser *parser, const char *symbol) {
  if (*parser->at != *symbol) return false;
  const size_t length = strlen(symbol);
  return strncmp(parser->at, symbol, length) == 0 &&
         (!is_letter(*symbol) || identifier_length(parser->at) == length);
}

static bool accept(Parser *parser, const char *symbol) {
  if (!sees(parser, symbol)) return false;
  advance(parser, strlen(symbol));
  return true;
}

/* Where the text stops making sense, it is often written in a neighbouring language. */
[[noreturn]] static void reject_expecting(const Parser *parser, const char *expected) {
  static const char *const slips[][2] = {{"if", "there is no 'if'; write where(condition, a, b)"},
                                         {"?", "there is no '?'; write where(condition, a, b)"},
                                         {"in", "there is no 'in'; write isin(x, [1, 2])"},
                                         {"&", "there is no '&&'; write 'and'"},
                                         {"|", "there is no '||'; write 'or'"},
                                         {"!", "there is no '!'; write 'not'"},
                                         {"=", "equality is written '=='"},
                                         {"@", "there is no matrix product"}};
  for (int i = 0; i < COUNT_OF(slips); i++)
    if (sees(parser, slips[i][0])) reject(parser, slips[i][1]);
  if (parser->at[0] == ',' && parser->at[1] >= '0' && parser->at[1] <= '9')
    reject(parser, "the decimal mark is a point");
  reject(parser, arena_printf(parser->arena, "expected %s", expected));
}

static void expect(Parser *parser, const char *symbol) {
  if (!accept(parser, symbol))
    reject_expecting(parser, arena_printf(parser->arena, "'%s'", symbol));
}

static Term *emit(Parser *parser, TermKind kind, const char *text, int operand_count) {
  Term *term = ARENA_PUSH(parser->arena, parser->expression->terms, parser->expression->count);
  *term = (Term){.kind = kind, .text = text, .operand_count = operand_count};
  return term;
}

static Term *last_term(const Parser *parser) {
  return &parser->expression->terms[parser->expression->count - 1];
}

static const char *take_identifier(Parser *parser) {
  const size_t length = identifier_length(parser->at);
  if (length == 0) reject_expecting(parser, "a name");
  const char *name = arena_substring(parser->arena, parser->at, length);
  advance(parser, length);
  return name;
}

static void parse_nested(Parser *parser, Precedence lowest) {
  if (++parser->depth > MAX_NESTING)
    reject(parser, arena_printf(parser->arena, "the limit is %d levels of nesting", MAX_NESTING));
  parse_operators(parser, lowest);
  parser->depth--;
}

static void parse_item(Parser *parser) {
  parse_nested(parser, OR);
}

static void parse_argument(Parser *parser) {
  const char *after = parser->at + identifier_length(parser->at);
  const char *sign = after + strspn(after, spaces), *keyword = nullptr;
  if (after > parser->at && sign[0] == '=' && sign[1] != '=') {
    keyword = take_identifier(parser);
    advance(parser, 1);
  }
  parse_item(parser);
  last_term(parser)->keyword = keyword;
}

static void parse_bound(Parser *parser) {
  if (strchr(":,]", *parser->at))
    emit(parser, TERM_NONE, nullptr, 0);
  else
    parse_item(parser);
}

static void parse_subscript(Parser *parser) {
  if (sees(parser, ":"))
    emit(parser, TERM_NONE, nullptr, 0);
  else
    parse_item(parser);
  if (!accept(parser, ":")) return;
  parse_bound(parser);
  if (accept(parser, ":"))
    parse_bound(parser);
  else
    emit(parser, TERM_NONE, nullptr, 0);
  emit(parser, TERM_SLICE, nullptr, 3);
}

/* Parses items parted by commas up to `closer`, and counts them. */
static int parse_sequence(Parser *parser, void (*parse)(Parser *), const char *closer) {
  int count = 0;
  while (!sees(parser, closer)) {
    parse(parser);
    count++;
    if (!accept(parser, ",")) break;
  }
  expect(parser, closer);
  return count;
}

static void parse_parentheses(Parser *parser) {
  int count = 0;
  if (!sees(parser, ")")) {
    parse_item(parser);
    if (!accept(parser, ",")) {
      expect(parser, ")");
      return;
    }
    count = 1;
  }
  count += parse_sequence(parser, parse_item, ")");
  emit(parser, TERM_TUPLE, nullptr, count);
}

static void parse_string(Parser *parser) {
  const char *start = parser->at + 1, *end = strchr(start, *parser->at);
  if (!end) reject(parser, "this string is not closed");
  emit(parser, TERM_STRING, arena_substring(parser->arena, start, (size_t)(end - start)), 0);
  advance(parser, (size_t)(end - start) + 2);
}

static void parse_name_or_call(Parser *parser) {
  const char *name = take_identifier(parser);
  if (accept(parser, "("))
    emit(parser, TERM_CALL, name, parse_sequence(parser, parse_argument, ")"));
  else
    emit(parser, TERM_NAME, name, 0);
}

static void parse_atom(Parser *parser) {
  Number number;
  const size_t length = number_scan(parser->at, &number);
  if (length) {
    if (identifier_length(parser->at + length)) reject(parser, "this is not a number");
    emit(parser, TERM_NUMBER, nullptr, 0)->number = number;
    advance(parser, length);
  } else if (accept(parser, "True"))
    emit(parser, TERM_NUMBER, nullptr, 0)->number = number_bool(true);
  else if (accept(parser, "False"))
    emit(parser, TERM_NUMBER, nullptr, 0)->number = number_bool(false);
  else if (accept(parser, "None"))
    emit(parser, TERM_NONE, nullptr, 0);
  else if (accept(parser, "..."))
    emit(parser, TERM_ELLIPSIS, nullptr, 0);
  else if (accept(parser, "("))
    parse_parentheses(parser);
  else if (accept(parser, "["))
    emit(parser, TERM_LIST, nullptr, parse_sequence(parser, parse_item, "]"));
  else if (sees(parser, "'") || sees(parser, "\""))
    parse_string(parser);
  else if (identifier_length(parser->at))
    parse_name_or_call(parser);
  else
    reject_expecting(parser, "a value");
}

static void parse_postfix(Parser *parser) {
  for (parse_atom(parser);;) {
    if (accept(parser, "[")) {
      if (sees(parser, "]")) reject_expecting(parser, "a subscript");
      emit(parser, TERM_TUPLE, nullptr, parse_sequence(parser, parse_subscript, "]"));
      emit(parser, TERM_SUBSCRIPT, nullptr, 2);
    } else if (accept(parser, ".")) {
      const char *name = take_identifier(parser);
      if (sees(parser, "("))
        reject(parser,
               arena_printf(parser->arena, "there are no methods or modules; write %s(...)", name));
      emit(parser, TERM_ATTRIBUTE, name, 1);
    } else
      return;
  }
}

static const Operator *operator_ahead(const Parser *parser, const Operator *operators, int count) {
  for (int i = 0; i < count; i++)
    if (sees(parser, operators[i].symbol)) return &operators[i];
  return nullptr;
}

static const Operator *infix_ahead(const Parser *parser) {
  return operator_ahead(parser, infix_operators, COUNT_OF(infix_operators));
}

static Precedence parse_prefixed(Parser *parser, Precedence lowest) {
  const Operator *prefix = operator_ahead(parser, prefix_operators, COUNT_OF(prefix_operators));
  if (!prefix) {
    parse_postfix(parser);
    return ATOM;
  }
  if (prefix->precedence < lowest) reject(parser, "'not' needs parentheses here");
  advance(parser, strlen(prefix->symbol));
  parse_nested(parser, prefix->precedence);
  emit(parser, TERM_CALL, prefix->function, 1);
  return prefix->precedence;
}

/* As in Python, `a < b < c` is `a < b and b < c`. */
static void parse_comparisons(Parser *parser, const Operator *comparison) {
  int links = 0;
  for (bool more = true; more; links++) {
    const Parser at_operator = *parser;
    advance(parser, strlen(comparison->symbol));
    const Precedence right = parse_operators(parser, BIT_OR);
    if (right >= BIT_OR && right <= BIT_AND)
      reject(&at_operator, "'&', '|' and '^' bind tighter than a comparison; add parentheses, as "
                           "in (a > 0) & b, or write 'and' or 'or'");
    const Operator *next = infix_ahead(parser);
    more = next && next->precedence == COMPARISON;
    emit(parser, TERM_CALL, comparison->function, 2)->chained = more;
    comparison = next;
  }
  while (--links) emit(parser, TERM_CALL, "logical_and", 2);
}

/* Whether the text from `start` is a decimal number, '^', and what looks like its exponent. */
static bool is_mistyped_power(const char *start, const char *caret) {
  const char *after = start + strspn(start, "0123456789");
  const char *right = caret + 1 + strspn(caret + 1, " -");
  return after > start && after + strspn(after, spaces) == caret && *right >= '0' &&
         *right <= '9' && !is_letter(right[1]);
}

static void reject_mistyped_power(const Parser *parser) {
  const char *start = parser->at;
  while (start > parser->text && strchr(spaces, start[-1])) start--;
  while (start > parser->text && (is_letter(start[-1]) || (start[-1] >= '0' && start[-1] <= '9')))
    start--;
  if (is_mistyped_power(start, parser->at))
    reject(parser, "'^' is exclusive or; a power is written '**', as in 10 ** 4");
}

/* Parses operators that bind at least as tightly as `lowest`; returns the loosest that it met. */
static Precedence parse_operators(Parser *parser, Precedence lowest) {
  Precedence loosest = parse_prefixed(parser, lowest);
  for (const Operator *infix; (infix = infix_ahead(parser)) && infix->precedence >= lowest;) {
    loosest = infix->precedence;
    if (loosest == COMPARISON) {
      parse_comparisons(parser, infix);
      continue;
    }
    if (loosest == BIT_XOR) reject_mistyped_power(parser);
    advance(parser, strlen(infix->symbol));
    if (loosest == POWER)
      parse_nested(parser, UNARY);
    else
      parse_operators(parser, loosest + 1);
    emit(parser, TERM_CALL, infix->function, 2);
  }
  return loosest;
}

/* Text pasted from a document looks right, but these would become parts of names. */
static void reject_typography(Parser parser) {
  static const char *const marks[][2] = {{"\u00a0", "this is a no-break space; type a plain one"},
                                         {"\u2212", "this is a typeset minus; type '-'"},
                                         {"\u2013", "this is a dash; type '-'"},
                                         {"\u00d7", "this is a typeset cross; type '*'"}};
  for (int i = 0; i < COUNT_OF(marks); i++)
    if ((parser.at = strstr(parser.text, marks[i][0]))) reject(&parser, marks[i][1]);
}

static Parser start_parser(Arena *arena, const char *text, Expression *expression) {
  reject_typography((Parser){arena, text});
  return (Parser){arena, text, text + strspn(text, spaces),
                  expression ? expression : ARENA_NEW(arena, Expression, 1)};
}

static const Expression *finish_parser(const Parser *parser) {
  if (*parser->at) reject_expecting(parser, "an operator");
  return parser->expression;
}

const Expression *expression_parse(Arena *arena, const char *text) {
  Parser parser = start_parser(arena, text, nullptr);
  parse_operators(&parser, OR);
  return finish_parser(&parser);
}

const Expression *expression_parse_subscripts(Arena *arena, const char *text) {
  Parser parser = start_parser(arena, text, nullptr);
  int count = 0;
  do {
    parse_subscript(&parser);
    count++;
  } while (accept(&parser, ",") && *parser.at);
  emit(&parser, TERM_TUPLE, nullptr, count);
  return finish_parser(&parser);
}

/* Copies the next word and moves past it; null at the end. */
static char *take_word(Parser *parser, const char *separators) {
  parser->at += strspn(parser->at, separators);
  const size_t length = strcspn(parser->at, separators);
  parser->at += length;
  return length ? arena_substring(parser->arena, parser->at - length, length) : nullptr;
}

static Term term_of_word(const char *word) {
  Number number;
  return word[identifier_length(word)] && number_parse(word, &number)
             ? (Term){number, .kind = TERM_NUMBER}
             : (Term){.text = word, .kind = TERM_NAME};
}

static void emit_operand(Parser *parser, char *word) {
  if (strchr(word, '=') || strcmp(word, "True") == 0 || strcmp(word, "False") == 0) {
    Parser argument = start_parser(parser->arena, word, parser->expression);
    parse_argument(&argument);
    finish_parser(&argument);
    return;
  }
  char *transform = strrchr(word, ':');
  if (transform) *transform++ = '\0';
  *emit(parser, TERM_NAME, word, 0) = term_of_word(word);
  if (!transform || !*transform || strcasecmp(transform, "None") == 0) return;
  if (strcasecmp(transform, "C") != 0 && strcasecmp(transform, "ComplexConjugate") != 0)
    arena_fail(parser->arena, GRAPHRUN_ERROR_GRAPH,
               "unknown transform '%s' on '%s'; use None, ComplexConjugate or C", transform, word);
  emit(parser, TERM_CALL, "conj", 1);
}

const Expression *expression_of_op(Arena *arena, const char *op, const char *inputs) {
  Parser parser = start_parser(arena, inputs, nullptr);
  int count = 0;
  for (char *word; (word = take_word(&parser, list_separators)); count++)
    emit_operand(&parser, word);
  emit(&parser, TERM_CALL, op, count);
  return parser.expression;
}

static const char item_separators[] = "()[], \t\r\n";

int list_length(const char *text) {
  int count = 0;
  for (; *(text += strspn(text, item_separators)); count++) text += strcspn(text, item_separators);
  return count;
}

const Expression *expression_of_list(Arena *arena, const char *text) {
  Parser parser = start_parser(arena, text, nullptr);
  Expression *list = parser.expression;
  list->terms = ARENA_NEW(arena, Term, list_length(text));
  for (const char *word; (word = take_word(&parser, item_separators));)
    list->terms[list->count++] = term_of_word(word);
  return list;
}
