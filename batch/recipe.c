#include "batch/recipe.h"

#include <string.h>

uint64_t hash_text(uint64_t hash, const char *text) {
  return hash_bytes(text ? text : "", text ? strlen(text) + 1 : 0, hash);
}

static uint64_t hash_texts(uint64_t hash, const char *const *texts, int count) {
  for (int i = 0; i < count; i++) hash = hash_text(hash, texts[i]);
  return hash;
}

/* Without `file`, which is part of a job if it is used. */
static uint64_t hash_element(uint64_t hash, const Element *element) {
  const graphrun_element *text = &element->text;
  const char *const texts[] = {element_kind_names[element->kind],
                               text->name,
                               text->dtype,
                               text->shape,
                               text->value,
                               text->op,
                               text->inputs,
                               text->expr,
                               text->overflow,
                               text->backends,
                               text->valid,
                               text->nodata,
                               text->format,
                               text->offset,
                               text->byteorder};
  return hash_texts(hash, texts, COUNT_OF(texts));
}

static uint64_t hash_graph(const Graph *graph) {
  const uint8_t defaults[] = {(uint8_t)graph->overflow, (uint8_t)graph->backends.bits};
  uint64_t hash = hash_bytes(defaults, sizeof defaults, 0);
  bool is_all_text = true;
  for (int kind = 0; kind < ELEMENT_KINDS; kind++)
    for (int i = 0; i < graph->counts[kind]; i++) {
      hash = hash_element(hash, graph->elements[kind][i]);
      is_all_text &= !graph->elements[kind][i]->recipe;
    }
  return is_all_text ? hash : hash ^ graph->origin;
}

uint64_t recipe_seed(const Graph *graph, const graphrun_options *options) {
  const char *const texts[] = {options->window, options->overflow, options->backends,
                               options->compress};
  uint64_t hash = hash_texts(hash_graph(graph), texts, COUNT_OF(texts));
  for (size_t i = 0; i < options->nodata_count; i++)
    hash = hash_text(hash_text(hash, options->nodata[i].name), options->nodata[i].value);
  return hash;
}

uint64_t recipe_of(const Job *job) {
  return hash_texts(job->jobs->seed, job->texts, job->jobs->slot_count);
}

uint64_t recipe_of_params(const Job *job) {
  const int files = job->jobs->input_count + job->jobs->output_count;
  return hash_texts(0, job->texts + files, job->jobs->slot_count - files);
}
