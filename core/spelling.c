#include "core/spelling.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "core/arithmetic.h"

enum { LONGEST_WORD = 64 };

static bool same_letter(char a, char b) {
  return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Counts insertions, deletions, replacements and swaps of neighbours. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
  while (a_length && b_length && same_letter(*a, *b)) a++, b++, a_length--, b_length--;
  while (a_length && b_length && same_letter(a[a_length - 1], b[b_length - 1]))
    a_length--, b_length--;
  uint8_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
  for (int i = 0; i <= a_length; i++)
    for (int j = 0; j <= b_length; j++) {
      int64_t best = i + j;
      if (i && j)
        best = min64(min64(cost[i - 1][j], cost[i][j - 1]) + 1,
                     cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
      if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
        best = min64(best, cost[i - 2][j - 2] + 1);
      cost[i][j] = (uint8_t)best;
    }
  return cost[a_length][b_length];
}

static void offer(Spelling *spelling, const char *candidate, size_t length) {
  const size_t word_length = strlen(spelling->word);
  if (length == 0 || length > LONGEST_WORD || word_length > LONGEST_WORD) return;
  const int distance = edit_distance(spelling->word, (int)word_length, candidate, (int)length);
  const bool near = 2 * (size_t)distance <= (length > word_length ? length : word_length);
  if (near && (!spelling->nearest || distance < spelling->distance))
    *spelling = (Spelling){spelling->word, candidate, length, distance};
}

void spelling_offer(Spelling *spelling, const char *candidate) {
  offer(spelling, candidate, strlen(candidate));
}

void spelling_offer_words(Spelling *spelling, const char *words) {
  while (*words) {
    const size_t length = strcspn(words, " ,");
    offer(spelling, words, length);
    words += length + (words[length] != '\0');
  }
}

Label spelling_hint(const Spelling *spelling) {
  Label hint = {""};
  if (spelling->nearest)
    snprintf(hint.text, sizeof hint.text, "; did you mean '%.*s'?", (int)spelling->nearest_length,
             spelling->nearest);
  return hint;
}
