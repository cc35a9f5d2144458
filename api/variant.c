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

/* Gives the inputs' types as this variant has them, and leaves `words` at the first output's. */
static const InputType *read_inputs(const Making *making, const int64_t **words, Layouts *layouts) {
  const Plan *plan = making->plan;
  Arena *arena = &making->variant->arena;
  InputType *types = arena_copy(arena, plan->inputs, (size_t)plan->input_count * sizeof *types);
  Layout *inputs = ARENA_NEW(arena, Layout, plan->input_count);
  int *devices = ARENA_NEW(arena, int, plan->input_count);
  for (int i = 0; i < plan->input_count; *words += layout_words(&plan->input_types[i++])) {
    types[i].byte_swapped = (*words)[WORD_FLAGS] & LAYOUT_BYTE_SWAPPED;
    inputs[i] = read_layout(*words, &plan->input_types[i]);
    devices[i] = layout_device(*words);
  }
  layouts->inputs = inputs;
  layouts->input_devices = devices;
  return types;
}

/* Each result lies as its output does. `outputs` has the words of each. */
static void read_results(const Making *making, const int64_t *const *outputs, Layouts *layouts) {
  Variant *variant = making->variant;
  const Lowered *lowered = &variant->lowered;
  Layout *results = ARENA_NEW(&variant->arena, Layout, lowered->result_count);
  int *devices = ARENA_NEW(&variant->arena, int, lowered->result_count);
  for (int i = 0; i < lowered->result_count; i++) {
    const int output = lowered->results[i].output->index;
    results[i] = read_layout(outputs[output], &making->plan->output_types[output]);
    devices[i] = layout_device(outputs[output]);
  }
  layouts->results = results;
  layouts->result_devices = devices;
}

static void make_variant(void *context) {
  const Making *making = context;
  const Plan *plan = making->plan;
  Variant *variant = making->variant;
  Arena *arena = &variant->arena;
  const int64_t *words = variant->key =
      arena_copy(arena, making->key, plan->key_words * sizeof *words);
  Layouts layouts = {};
  const InputType *types = read_inputs(making, &words, &layouts);
  const int64_t **outputs = ARENA_NEW(arena, const int64_t *, plan->output_count);
  bool *summarised = ARENA_NEW(arena, bool, plan->output_count);
  for (int i = 0; i < plan->output_count; words += layout_words(&plan->output_types[i++])) {
    outputs[i] = words;
    variant->summarises |= summarised[i] = words[WORD_FLAGS] & LAYOUT_SUMMARISED;
  }
  variant->summarises |= plan->bindings.unwanted != nullptr;
  lower_graph(&variant->lowered, arena, &plan->bindings, types, summarised);
  read_results(making, outputs, &layouts);
  schedule_build(&variant->schedule, plan->graph, &variant->lowered, layouts, plan->resources);
}

static void variant_free(Variant *variant) {
  schedule_release(&variant->schedule);
  arena_free(&variant->arena);
  free(variant);
}

/* The list only grows, and without a lock; if two threads add equal variants, no harm is done. */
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
  if (!variant) return nullptr;
  if (!arena_try(&variant->arena, error, make_variant, &(Making){plan, key, variant})) {
    variant_free(variant);
    return nullptr;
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
