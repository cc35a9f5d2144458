/* Binds the caller's tensors to a plan for one run: checks buffers, opens files, and finds the
 * variant for their layouts. */
#pragma once

#include "api/variant.h"
#include "core/overlap.h"
#include "scheduler/executor.h"

/* Each array has the inputs, and then the outputs. */
typedef struct Binding {
  const Plan *plan;
  Endpoint *endpoints;
  View *views;     /* of the caller's buffers; empty for anything else */
  int64_t **words; /* of each in `key` */
  int64_t *key;
  Variant *variant;
  int bound; /* tensors so far */
  bool has_files, dry_run;
  Sink *const *lent; /* by output: the sinks that the caller made. Null if there are none */
  Catalogs *catalogs, own_catalogs;
  void *allocated;
  alignas(max_align_t) char room[16 << 10]; /* for the arrays, unless there are very many tensors */
} Binding;

/* In a dry run no output is created, and a tensor need have no place. Call binding_close whether
 * or not this succeeds. */
bool binding_open(Binding *binding, const Plan *plan, const graphrun_tensor *inputs,
                  const graphrun_tensor *outputs, bool dry_run, Error *error);
/* The same in two halves. The first creates nothing; its `catalogs` outlive the binding, or are
 * null. In the second, `sinks` is null or has by output those that are made already, which stay the
 * caller's to finish and close. */
bool binding_open_sources(Binding *binding, const Plan *plan, const graphrun_tensor *inputs,
                          const graphrun_tensor *outputs, Catalogs *catalogs, Error *error);
bool binding_open_sinks(Binding *binding, const graphrun_tensor *outputs, Sink *const *sinks,
                        Error *error);

/* Both take a tensor's number. The first names it in the error, and yields false. */
bool binding_blame(const Binding *binding, int number, Error *error);
Sink *binding_lent_sink(const Binding *binding, int number);

/* Runs the plan, and completes every output file beside its target. */
bool binding_run(Binding *binding, graphrun_tensor *outputs, const graphrun_monitor *monitor,
                 Error *error);
/* Then puts them in place. */
bool binding_commit(Binding *binding, Error *error);
/* Or hands over a sink that it has made, to commit and close. Null if it has none. */
Sink *binding_take_sink(Binding *binding, int output);
void binding_close(Binding *binding);
