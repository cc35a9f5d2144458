#include "batch/jobs.h"

#include <stdlib.h>
#include <string.h>

#include "batch/job_list.h"
#include "batch/recipe.h"
#include "batch/search.h"
#include "graph/bindings.h"

/* ---- Slots ----------------------------------------------------------------------------------- */

typedef struct Preparation {
  Jobs *jobs;
  const graphrun_batch *batch;
  const graphrun_options *options;
  Table params; /* from a name to its slot */
} Preparation;

static void add_slot(Jobs *jobs, graphrun_kind kind, const char *name, const char *file) {
  *ARENA_PUSH(&jobs->arena, jobs->slots, jobs->slot_count) =
      (Slot){kind, name, file, .column = NO_COLUMN};
}

static void add_param_slot(Preparation *preparation, const char *name) {
  Jobs *jobs = preparation->jobs;
  int *slot = table_slot(&jobs->arena, &preparation->params, name, strlen(name));
  if (*slot >= 0) return;
  *slot = jobs->slot_count;
  add_slot(jobs, GRAPHRUN_PARAM, name, nullptr);
}

static void add_slots(Preparation *preparation) {
  Jobs *jobs = preparation->jobs;
  Element **const *elements = jobs->graph->elements;
  for (int i = 0; i < jobs->input_count + jobs->output_count; i++) {
    const Element *port = i < jobs->input_count ? elements[GRAPHRUN_INPUT][i]
                                                : elements[GRAPHRUN_OUTPUT][i - jobs->input_count];
    add_slot(jobs, port->kind, port->text.name, port->text.file);
  }
  for (int i = 0; i < jobs->graph->counts[GRAPHRUN_PARAM]; i++)
    add_param_slot(preparation, elements[GRAPHRUN_PARAM][i]->text.name);
  for (int i = 0; i < jobs->input_count; i++) {
    const Expression *shape = elements[GRAPHRUN_INPUT][i]->shape;
    for (int axis = 0; shape && axis < shape->count; axis++)
      if (shape->terms[axis].text) add_param_slot(preparation, shape->terms[axis].text);
  }
}

static void give_pattern(Jobs *jobs, Slot *slot, const char *text) {
  slot->pattern = pattern_parse(&jobs->arena, text, &jobs->wildcards);
}

static void give_files(Jobs *jobs, graphrun_kind kind, Slot *slots, const char *const *patterns) {
  for (int i = 0; patterns && i < jobs->graph->counts[kind]; i++)
    if (patterns[i]) give_pattern(jobs, &slots[i], patterns[i]);
}

/* A bad option would otherwise fail every job in turn. */
static void check_options(Jobs *jobs, const graphrun_options *options) {
  graphrun_setting *params = ARENA_NEW(&jobs->arena, graphrun_setting, options->param_count);
  for (size_t i = 0; i < options->param_count; i++) {
    params[i] = options->params[i];
    if (params[i].value && strchr(params[i].value, '{')) params[i].value = "1";
  }
  graphrun_options sample = *options;
  sample.params = params;
  bindings_start(&(Bindings){}, &jobs->arena, jobs->graph, &sample);
}

static void prepare(void *context) {
  Preparation *preparation = context;
  Jobs *jobs = preparation->jobs;
  const graphrun_options *options = preparation->options;
  check_options(jobs, options);
  add_slots(preparation);
  give_files(jobs, GRAPHRUN_INPUT, jobs->slots, preparation->batch->inputs);
  give_files(jobs, GRAPHRUN_OUTPUT, jobs->slots + jobs->input_count, preparation->batch->outputs);
  for (size_t i = 0; i < options->param_count; i++) {
    const graphrun_setting param = options->params[i];
    const int slot = table_get(&preparation->params, param.name, strlen(param.name));
    give_pattern(jobs, &jobs->slots[slot], param.value);
  }
}

bool jobs_prepare(Jobs *jobs, const Graph *graph, const graphrun_batch *batch,
                  const graphrun_options *options, Error *error) {
  *jobs = (Jobs){.graph = graph,
                 .input_count = graph->counts[GRAPHRUN_INPUT],
                 .output_count = graph->counts[GRAPHRUN_OUTPUT]};
  if (!arena_try(&jobs->arena, error, prepare, &(Preparation){jobs, batch, options})) return false;
  jobs->seed = recipe_seed(graph, options);
  return true;
}

/* ---- Rows ------------------------------------------------------------------------------------ */

static bool read_list(Jobs *jobs, const char *path, Error *error) {
#ifdef LIBCSV_SONAME
  return job_list_read(jobs, path, error);
#else
  (void)jobs;
  return FAIL(error, GRAPHRUN_ERROR_USAGE,
              "%s: this build cannot read lists of jobs; install libcsv-dev and build again", path);
#endif
}

static bool blame_slot(const Jobs *jobs, const Slot *slot, Error *error) {
  char text[1024];
  pattern_spell(slot->pattern, &jobs->wildcards, (Word[MOST_WILDCARDS]){}, text, sizeof text);
  error_prefix(error, "%s '%s', '%s'", element_kind_names[slot->kind], slot->name, text);
  return false;
}

static WildcardSet searched_wildcards(const Slot *slot) {
  return slot->kind == GRAPHRUN_INPUT && slot->column == NO_COLUMN
             ? pattern_wildcards(slot->pattern)
             : 0;
}

static bool check_slots(const Jobs *jobs, Error *error) {
  WildcardSet known = jobs->listed;
  for (const Slot *slot = jobs->slots; slot < jobs->slots + jobs->slot_count; slot++) {
    known |= searched_wildcards(slot);
    const WildcardSet unknown = pattern_wildcards(slot->pattern) & ~known;
    if (slot->kind == GRAPHRUN_INPUT && !slot_is_filled(slot))
      return FAIL(error, GRAPHRUN_ERROR_USAGE,
                  "input '%s' has no data: give it a pattern, as in -i %s='in/{id}.npy', or a "
                  "column in a list",
                  slot->name, slot->name);
    if (!unknown) continue;
    error_format(error, GRAPHRUN_ERROR_USAGE, "no input and no column gives {%s} a value",
                 jobs->wildcards.names[__builtin_ctz(unknown)]);
    return blame_slot(jobs, slot, error);
  }
  return true;
}

static bool join_input(Jobs *jobs, const Slot *slot, WildcardSet shared, Error *error) {
  Rows matches;
  const bool joined = search_pattern(slot->pattern, &jobs->wildcards, &matches, error) &&
                      rows_join(&jobs->rows, &matches, shared, !jobs->has_list, error);
  rows_free(&matches);
  return joined || blame_slot(jobs, slot, error);
}

/* Patterns with more wildcards go first, so that the others mostly just agree with them. */
static bool join_inputs(Jobs *jobs, Error *error) {
  WildcardSet known = jobs->listed;
  for (int count = jobs->wildcards.count; count > 0; count--)
    for (const Slot *slot = jobs->slots; slot < jobs->slots + jobs->input_count; slot++) {
      const WildcardSet own = searched_wildcards(slot);
      if (__builtin_popcount(own) != count || (jobs->has_list && !(own & ~known))) continue;
      if (!join_input(jobs, slot, own & known, error)) return false;
      known |= own;
    }
  if (!jobs->has_list) rows_sort(&jobs->rows, known);
  return true;
}

static bool start_with_blank_row(Jobs *jobs, Error *error) {
  jobs->rows.width = (int)max64(jobs->wildcards.count, 1);
  return rows_add(&jobs->rows, (Word[MOST_WILDCARDS]){}, error);
}

bool jobs_find(Jobs *jobs, const char *list, Error *error) {
  jobs->has_list = list != nullptr;
  return (list ? read_list(jobs, list, error) : start_with_blank_row(jobs, error)) &&
         check_slots(jobs, error) && join_inputs(jobs, error) &&
         (jobs->flags = allocate((size_t)jobs->rows.count, error));
}

void jobs_free(Jobs *jobs) {
  rows_free(&jobs->rows);
  buffer_free(&jobs->proofs);
  free(jobs->proof_starts);
  free(jobs->flags);
  arena_free(&jobs->arena);
}

int jobs_unit_end(const Jobs *jobs, int first) {
  int end = first + 1;
  while (end < jobs->rows.count && (jobs->flags[end] & JOB_FOLLOWS)) end++;
  return end;
}

int jobs_count_pending_units(const Jobs *jobs) {
  int count = 0;
  for (int job = 0; job < jobs->rows.count;) {
    const bool pending = !(jobs->flags[job] & JOB_UP_TO_DATE);
    count += pending;
    job = pending ? jobs_unit_end(jobs, job) : job + 1;
  }
  return count;
}
