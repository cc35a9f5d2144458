#include "batch/pattern.h"

#include <limits.h>
#include <string.h>

/* ---- Parsing --------------------------------------------------------------------------------- */

#define REFUSE(arena, ...) arena_fail(arena, GRAPHRUN_ERROR_USAGE, __VA_ARGS__)

static size_t name_length(const char *text) {
  size_t length = 0;
  for (unsigned char c; (c = (unsigned char)text[length]); length++)
    if (c < 0x80 && c != '_' && !(c >= '0' && c <= '9') && !((c | 32) >= 'a' && (c | 32) <= 'z'))
      break;
  return length;
}

static int wildcard_number(Arena *arena, Wildcards *wildcards, const char *name) {
  for (int i = 0; i < wildcards->count; i++)
    if (strcmp(wildcards->names[i], name) == 0) return i;
  if (wildcards->count == MOST_WILDCARDS)
    REFUSE(arena, "the limit is %d different wildcards", MOST_WILDCARDS);
  wildcards->names[wildcards->count] = name;
  return wildcards->count++;
}

Pattern pattern_parse(Arena *arena, const char *text, Wildcards *wildcards) {
  if (strlen(text) >= PATH_MAX) REFUSE(arena, "the limit is %d bytes in a pattern", PATH_MAX - 1);
  Token *tokens = ARENA_NEW(arena, Token, strlen(text));
  int count = 0;
  for (const char *at = text; *at; at++) {
    const bool is_brace = *at == '{' || *at == '}';
    if (!is_brace || at[1] == *at) {
      tokens[count++] = (unsigned char)*at;
      at += is_brace;
      continue;
    }
    const size_t length = name_length(at + 1);
    if (*at == '}' || length == 0 || at[1 + length] != '}')
      REFUSE(arena,
             "'%s' has a stray '%c': a wildcard is a name in braces, as in {id}, and a brace "
             "itself is written twice",
             text, *at);
    const char *name = arena_substring(arena, at + 1, length);
    tokens[count++] = (Token)(FIRST_WILDCARD + wildcard_number(arena, wildcards, name));
    at += length + 1;
  }
  return (Pattern){tokens, count};
}

/* ---- Parts ----------------------------------------------------------------------------------- */

Pattern pattern_slice(Pattern pattern, int start, int end) {
  return (Pattern){pattern.tokens + start, end - start};
}

int pattern_find(Pattern pattern, int start, char byte) {
  while (start < pattern.length && pattern.tokens[start] != byte) start++;
  return start;
}

WildcardSet pattern_wildcards(Pattern pattern) {
  WildcardSet set = 0;
  for (int i = 0; i < pattern.length; i++)
    if (pattern.tokens[i] >= FIRST_WILDCARD) set |= 1U << (pattern.tokens[i] - FIRST_WILDCARD);
  return set;
}

/* ---- Spelling -------------------------------------------------------------------------------- */

typedef struct Pen {
  char *text;
  size_t length, size;
} Pen;

static void put(Pen *pen, const char *bytes, size_t count) {
  if (pen->length + count < pen->size) memcpy(pen->text + pen->length, bytes, count);
  pen->length += count;
}

size_t pattern_spell(Pattern pattern, const Wildcards *wildcards, const Word *values, char *text,
                     size_t size) {
  Pen pen = {text, 0, size};
  for (int i = 0; i < pattern.length; i++) {
    const int wildcard = pattern.tokens[i] - FIRST_WILDCARD;
    if (wildcard < 0) {
      put(&pen, &(char){(char)pattern.tokens[i]}, 1);
    } else if (values[wildcard].length) {
      put(&pen, values[wildcard].text, values[wildcard].length);
    } else {
      put(&pen, "{", 1);
      put(&pen, wildcards->names[wildcard], strlen(wildcards->names[wildcard]));
      put(&pen, "}", 1);
    }
  }
  if (size) text[pen.length < size ? pen.length : 0] = '\0';
  return pen.length;
}

/* ---- Matching -------------------------------------------------------------------------------- */

/* The ways to share a text among wildcards grow as a power of their number. */
enum { MOST_TRIES = 1 << 20 };

typedef struct Matcher {
  const Token *last;
  const char *end;
  Word *values;
  int tries;
} Matcher;

static bool match_from(Matcher *matcher, const Token *token, const char *text);

static bool choose_value(Matcher *matcher, const Token *token, const char *text) {
  Word *value = &matcher->values[*token - FIRST_WILDCARD];
  for (size_t length = (size_t)(matcher->end - text); length && matcher->tries++ < MOST_TRIES;) {
    *value = (Word){text, length--};
    if (match_from(matcher, token + 1, text + value->length)) return true;
  }
  value->length = 0;
  return false;
}

static bool match_from(Matcher *matcher, const Token *token, const char *text) {
  for (; token < matcher->last; token++) {
    if (*token < FIRST_WILDCARD) {
      if (*token != (unsigned char)*text++) return false;
      continue;
    }
    const Word value = matcher->values[*token - FIRST_WILDCARD];
    if (!value.length) return choose_value(matcher, token, text);
    if (value.length > (size_t)(matcher->end - text) || memcmp(text, value.text, value.length) != 0)
      return false;
    text += value.length;
  }
  return text == matcher->end;
}

Match pattern_match(Pattern pattern, const char *text, Word *values) {
  Matcher matcher = {pattern.tokens + pattern.length, text + strlen(text), values};
  if (match_from(&matcher, pattern.tokens, text)) return MATCH;
  return matcher.tries > MOST_TRIES ? TOO_AMBIGUOUS : NO_MATCH;
}
