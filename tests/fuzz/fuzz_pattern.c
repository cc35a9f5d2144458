/* A pattern with wildcards, a newline, and a name to match it against. */
#include <stdlib.h>
#include <string.h>

#include "batch/pattern.h"
#include "tests/fuzz/exercise.h"

typedef struct Trial {
  Arena arena;
  const char *pattern, *name;
} Trial;

static const char *spell(Arena *arena, Pattern pattern, const Wildcards *wildcards,
                         const Word *values) {
  const size_t length = pattern_spell(pattern, wildcards, values, nullptr, 0);
  char *text = ARENA_NEW(arena, char, length + 1);
  require(pattern_spell(pattern, wildcards, values, text, length + 1) == length, "one length");
  return text;
}

static void match(Arena *arena, Pattern pattern, const Wildcards *wildcards, const char *name,
                  bool must) {
  Word values[MOST_WILDCARDS] = {{}};
  const Match outcome = pattern_match(pattern, name, values);
  require(outcome != NO_MATCH || !must, "a pattern matches what it spells");
  if (outcome == MATCH)
    require(strcmp(spell(arena, pattern, wildcards, values), name) == 0,
            "and spells what it matches");
  for (int i = 0; outcome != MATCH && i < wildcards->count; i++)
    require(values[i].length == 0, "without a match nothing changes");
}

static void try_pattern(void *context) {
  Trial *trial = context;
  Arena *arena = &trial->arena;
  Wildcards wildcards = {};
  const Pattern pattern = pattern_parse(arena, trial->pattern, &wildcards);
  const Pattern folder = pattern_slice(pattern, 0, pattern_find(pattern, 0, '/'));
  require((pattern_wildcards(folder) & ~pattern_wildcards(pattern)) == 0, "a part has no more");
  match(arena, pattern, &wildcards, trial->name, false);

  Word values[MOST_WILDCARDS];
  for (size_t i = 0; i < MOST_WILDCARDS; i++)
    values[i] = (Word){trial->name, strnlen(trial->name, 1 + i % 3)};
  if (*trial->name)
    match(arena, pattern, &wildcards, spell(arena, pattern, &wildcards, values), true);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *text = text_of(data, size), *rest = text;
  Trial trial = {.pattern = strsep(&rest, "\n")};
  trial.name = rest ? rest : "";
  arena_try(&trial.arena, &(Error){}, try_pattern, &trial);
  arena_free(&trial.arena);
  free(text);
  return 0;
}
