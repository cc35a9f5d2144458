/* Finds the known word nearest to a misspelt one, for "did you mean". */
#pragma once

#include "core/shape.h"

/* Start with `{.word = ...}`, offer every candidate, then ask for the hint. */
typedef struct Spelling {
  const char *word, *nearest;
  size_t nearest_length;
  int distance;
} Spelling;

void spelling_offer(Spelling *spelling, const char *candidate);
/* Offers each of several words, parted by spaces or commas. */
void spelling_offer_words(Spelling *spelling, const char *words);
/* "; did you mean 'x'?", or nothing if no candidate is near. */
Label spelling_hint(const Spelling *spelling);
