#include "formats/codec.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_word(const char *text, size_t length, const char *word) {
  return strlen(word) == length && strncasecmp(text, word, length) == 0;
}

bool codec_matches(const char *text, const char *name, int highest_level, int *level) {
  if (!text) text = "none";
  const size_t length = strcspn(text, ":");
  const bool is_gzip = is_word(text, length, "gzip");
  if (is_gzip ? strcmp(name, "deflate") != 0 : !is_word(text, length, name)) return false;
  *level = 1;
  if (!text[length]) return true;
  char *end;
  const long given = strtol(text + length + 1, &end, 10);
  *level = (int)given;
  return !*end && given >= 1 && given <= highest_level;
}
