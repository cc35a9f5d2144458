#include "api/variant.h"

#include <stdlib.h>
#include <string.h>

/* A plan that meets more layouts than this prepares for the others on every run. */
enum { MOST_VARIANTS = 32 };

typedef struct Making {
  const Plan *plan;
  const int64_t *key;
  Variant *variant;
} Making;

static Layout read_layout(const int64_t *words, const graphrun_type *type) {
  const int64_t *strides = words + WORD_STRIDES;
  return (Layout){strides, strides + type->rank, words[WORD_FLAGS] & LAYOUT_STREAMED,
                  (int)words[WORD_BUFFER] + 1};
}

static int read_device(Variant *variant, const int64_t *words) {
  const int device = (int)(words[WORD_FLAGS] >> LAYOUT_DEVICE_SHIFT);
  variant->resident |= device != 0;
  return device;
}

static void make_variant(void *context) {
  const Making *making = context;
  const Plan *plan = making->plan;
  Variant *variant = making->variant;
  Arena *arena = &variant->arena;
  const int64_t *words = variant->key =
      arena_copy(arena, making->key, plan->key_words * sizeof *words);

  InputType *types = arena_copy(arena, plan->inputs, (size_t)plan->input_count * sizeof *types);
  Layout *inputs = ARENA_NEW(arena, Layout, plan->input_count);
  int *input_devices = ARENA_NEW(arena, int, plan->input_count);
  for (int i = 0; i < plan->input_count; words += layout_words(&plan->input_types[i++])) {
    types[i].byte_swapped = words[WORD_FLAGS] & LAYOUT_BYTE_SWAPPED;
    inputs[i] = read_layout(words, &plan->input_types[i]);
    input_devices[i] = read_device(variant, words);
  }
  const int64_t **outputs = ARENA_NEW(arena, const int64_t *, plan->output_count);
  bool *summarised = ARENA_NEW(arena, bool, plan->output_count);
  for (int i = 0; i < plan->output_count; words += layout_words(&plan->output_types[i++])) {
    outputs[i] = words;
    variant->summarises |= summarised[i] = words[WORD_FLAGS] & LAYOUT_SUMMARISED;
  }
  Lowered *lowered = &variant->lowered;
  lower_graph(lowered, arena, &plan->bindings, types, summarised);
  variant->summarises |= plan->bindings.unwanted != NULL;

  Layout *results = ARENA_NEW(arena, Layout, lowered->result_count);
  int *result_devices = ARENA_NEW(arena, int, lowered->result_count);
  for (int i = 0; i < lowered->result_count; i++) {
    const int output = lowered->results[i].output->index;
    results[i] = read_layout(outputs[output], &plan->output_types[output]);
    result_devices[i] = read_device(variant, outputs[output]);
  }
  const Layouts layouts = {inputs, results, 0, variant->resident ? input_devices : NULL,
                           variant->resident ? result_devices : NULL};
  schedule_build(&variant->schedule, plan->graph, lowered, layouts, plan->resources);
}

static void variant_free(Variant *variant) {
  schedule_release(&variant->schedule);
  arena_free(&variant->arena);
  free(variant);
}

/* The list only grows, and without a lock; two threads may add equal variants, which is harmless.
 */
static void keep(Plan *plan, Variant *variant) {
  variant->next = atomic_load(&plan->variants);
  do {
    variant->depth = variant->next ? variant->next->depth + 1 : 0;
    variant->kept = variant->depth < MOST_VARIANTS;
  } while (variant->kept &&
           !atomic_compare_exchange_weak(&plan->variants, &variant->next, variant));
}

Variant *variant_get(const Plan *plan, const int64_t *key, Error *error) {
  Plan *shared = (Plan *)plan; /* its list of variants is a cache */
  for (Variant *known = atomic_load(&shared->variants); known; known = known->next)
    if (memcmp(known->key, key, plan->key_words * sizeof *key) == 0) return known;
  Variant *variant = allocate(sizeof *variant, error);
  if (!variant) return NULL;
  if (!arena_try(&variant->arena, error, make_variant, &(Making){plan, key, variant})) {
    variant_free(variant);
    return NULL;
  }
  keep(shared, variant);
  return variant;
}

void variant_put(Variant *variant) {
  if (variant && !variant->kept) variant_free(variant);
}

void variants_free(Variant *variants) {
  for (Variant *next; variants; variants = next) {
    next = variants->next;
    variant_free(variants);
  }
}
