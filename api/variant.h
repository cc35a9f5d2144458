/* Variants, and the keys that tell them apart. A key is the layouts of all inputs and then all
 * outputs, as words: for each its flags, the first input that is the very buffer of an output
 * and of it (or -1), its strides and its tile. */
#pragma once

#include "api/plan.h"

enum { LAYOUT_STREAMED = 1, LAYOUT_BYTE_SWAPPED = 2, LAYOUT_SUMMARISED = 4 };
/* Above those flags: 0 for the host, or 1 + the number of a CUDA device. */
enum { LAYOUT_DEVICE_SHIFT = 8, LAYOUT_FLAGS = (1 << LAYOUT_DEVICE_SHIFT) - 1 };
enum { WORD_FLAGS, WORD_BUFFER, WORD_STRIDES };

static inline int layout_device(const int64_t *words) {
  return (int)(words[WORD_FLAGS] >> LAYOUT_DEVICE_SHIFT);
}

static inline size_t layout_words(const graphrun_type *type) {
  return WORD_STRIDES + 2 * (size_t)type->rank;
}

struct Variant {
  Variant *next;
  int depth;       /* the variants behind it */
  bool kept;       /* by the plan; otherwise it is the caller's to free */
  bool summarises; /* or for another reason, its results are not just the outputs */
  const int64_t *key;
  Arena arena;
  Lowered lowered;
  Schedule schedule;
};

/* Finds or makes the variant for a key; null on failure. Safe from many threads. */
Variant *variant_get(const Plan *plan, const int64_t *key, Error *error);
void variant_put(Variant *variant);
void variants_free(Variant *variants);
