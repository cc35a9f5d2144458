/* A job is the graph that the command line names, bound to its files and planned. */
#pragma once

#include <jansson.h>

#include "cli/arguments.h"

/* The inputs or the outputs. */
typedef struct Side {
  graphrun_kind kind;
  size_t count;
  graphrun_tensor *tensors; /* the job owns each one's `data` and `summary` */
} Side;

typedef struct Job {
  graphrun_graph *graph;
  graphrun_plan *plan;
  Side inputs, outputs;
} Job;

/* One input or output, as planned. */
typedef struct Port {
  const graphrun_element *element;
  const graphrun_type *type;
  const char *file; /* from the command line, else from the graph, else null */
  graphrun_tensor *tensor;
} Port;

/* Unless `needs_data`, an input without a file is planned as declared. Close the job whether or
 * not this succeeds. */
bool job_open(Job *job, const Arguments *arguments, bool needs_data, Error *error);
/* Likewise, but it has no plan and no ports. */
bool job_open_unplanned(Job *job, const Arguments *arguments, Error *error);
void job_close(Job *job);

/* They point into the arguments. */
graphrun_options job_options(const Arguments *arguments);

Port job_port(const Job *job, const Side *side, size_t index);

bool job_run(Job *job, const graphrun_monitor *monitor, Error *error);
bool job_visit_stages(const Job *job, void (*visit)(void *context, const graphrun_stage *stage),
                      void *context, Error *error);

/* {name, dtype, shape, nodata, file} */
json_t *port_as_json(const Port *port);
json_t *side_as_json(const Job *job, const Side *side);
