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
  const bool *mapped; /* by input; null if no file may be */
  const char *compress;
  int64_t cache_bytes; /* for the libraries that read and write files */
  size_t key_words;    /* in the description of one layout */
  _Atomic(Variant *) variants, shortcut;
} Plan;

/* graphrun_plan_create in two halves. The first learns the inputs' types, through `catalogs` unless
 * that is null, and gives a plan to free, or null. The second, which takes longer, works out the
 * outputs'. */
Plan *plan_begin(const Graph *graph, const graphrun_tensor *inputs, const graphrun_options *options,
                 Catalogs *catalogs, Error *error);
bool plan_complete(Plan *plan, bool map_files, Error *error);

bool plan_check_resources(const graphrun_options *options, Error *error);

/* The file that stands for an input or output, or null. `tensor` may be null. */
const char *tensor_path(const graphrun_tensor *tensor, const Element *element);
/* `shape` is needed only for raw data. */
Source *open_input(const Plan *plan, const Element *input, const char *path, const Shape *shape,
                   bool map, Catalogs *catalogs, Error *error);
/* `grid` may be null. */
SinkRequest plan_sink_request(const Plan *plan, int output, const char *path, const Grid *grid);
/* Says that an input or output has no place. Yields false. */
bool refuse_unbound(const Element *element, Error *error);
