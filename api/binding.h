/* Binds the caller's tensors to a plan for one run: checks buffers, opens files, and finds the
 * variant for their layouts. */
#pragma once

#include <stdalign.h>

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
  bool has_files;
  Catalogs catalogs;
  void *allocated;
  alignas(max_align_t) char room[16 << 10]; /* for the arrays, unless there are very many tensors */
} Binding;

/* In a dry run no output is created, and a tensor need have no place. Call binding_close whether
 * or not this succeeds. */
bool binding_open(Binding *binding, const Plan *plan, const graphrun_tensor *inputs,
                  const graphrun_tensor *outputs, bool dry_run, Error *error);
/* After a run that succeeded: puts every output file in place, or none. */
bool binding_commit(Binding *binding, Error *error);
void binding_close(Binding *binding);
