/* A plan fixes the types and shapes. It keeps a schedule for each way of laying them out that it
 * has met: a variant. */
#pragma once

#include "formats/tensor_file.h"
#include "scheduler/schedule.h"

typedef struct Variant Variant;

typedef struct graphrun_plan {
  Arena arena;
  const Graph *graph;
  int input_count, output_count;
  Bindings bindings;
  InputType *inputs;
  graphrun_type *input_types, *output_types;
  Resources resources;
  const bool *mapped; /* by input; NULL if no file may be */
  const char *compress;
  int64_t cache_bytes; /* for the libraries that read and write files */
  size_t key_words;    /* in the description of one layout */
  _Atomic(Variant *) variants, shortcut;
} Plan;

/* The file that stands for an input or output, or NULL. `tensor` may be NULL. */
const char *tensor_path(const graphrun_tensor *tensor, const Element *element);
/* `shape` is needed only for raw data. */
Source *open_input(const Plan *plan, const Element *input, const char *path, const Shape *shape,
                   bool map, Catalogs *catalogs, Error *error);
/* Says that an input or output has no place. Yields false. */
bool refuse_unbound(const Element *element, Error *error);
