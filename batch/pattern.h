/* Texts with wildcards, such as "in/{id}_B4.TIF". A brace itself is written twice. */
#pragma once

#include "core/arena.h"

enum { MOST_WILDCARDS = 32 };

/* Those of all the patterns of a batch: one name has one value throughout a job. */
typedef struct Wildcards {
  const char *names[MOST_WILDCARDS];
  int count;
} Wildcards;

/* Bits, by the number of the wildcard. */
typedef uint32_t WildcardSet;

/* A byte, or FIRST_WILDCARD and the number of a wildcard. */
typedef uint16_t Token;
enum { FIRST_WILDCARD = 256 };

typedef struct Pattern {
  const Token *tokens;
  int length;
} Pattern;

/* A wildcard's value, which need not end in a NUL. It has none while the length is 0. */
typedef struct Word {
  const char *text;
  size_t length;
} Word;

/* Adds the wildcards that are new. Fails through the arena. */
Pattern pattern_parse(Arena *arena, const char *text, Wildcards *wildcards);

Pattern pattern_slice(Pattern pattern, int start, int end);
/* Where a byte next stands, from `start` on; the length if it does not. */
int pattern_find(Pattern pattern, int start, char byte);
WildcardSet pattern_wildcards(Pattern pattern);

/* Returns the length; `text` is left empty unless it has room. A wildcard without a value stays as
 * it was written. */
size_t pattern_spell(Pattern pattern, const Wildcards *wildcards, const Word *values, char *text,
                     size_t size);

typedef enum Match { NO_MATCH, MATCH, TOO_AMBIGUOUS } Match;

/* Gives values within `text` to the wildcards that have none: at least a byte each, and as many as
 * possible to the first. Changes nothing unless it matches. */
Match pattern_match(Pattern pattern, const char *text, Word *values);
