/* The jobs of a batch: a row of values for each, and the slots that make files and params of it. */
#pragma once

#include "batch/rows.h"
#include "graph/graph.h"

enum { NO_COLUMN = -1 };

/* An input, an output, or a param or named dimension. */
typedef struct Slot {
  graphrun_kind kind;
  const char *name;
  const char *file; /* the graph's own, or null */
  Pattern pattern;  /* that comes before it; empty if the caller gave none */
  int column;       /* the cell that comes before the pattern, or NO_COLUMN */
} Slot;

/* A unit is the jobs that share output files, and are put in place together. Most are one job. */
enum { JOB_FOLLOWS = 1, JOB_UP_TO_DATE = 2 };

typedef struct Jobs {
  Arena arena;
  const Graph *graph;
  Wildcards wildcards;
  WildcardSet listed; /* those that a list gives */
  Slot *slots;        /* the inputs, the outputs, and then the rest */
  int input_count, output_count, slot_count;
  bool has_list; /* then the last cell of a row is its id */
  Rows rows;
  uint8_t *flags; /* by job; JOB_FOLLOWS if it is in one unit with the job before */
  uint64_t seed;  /* stands for the graph and the options that affect results */

  /* The records of the jobs that are up to date and not a unit alone, or null. */
  Buffer proofs;
  size_t *proof_starts; /* by job */
} Jobs;

/* Checks the options and reads the patterns. Free the jobs whether or not this succeeds. */
bool jobs_prepare(Jobs *jobs, const Graph *graph, const graphrun_batch *batch,
                  const graphrun_options *options, Error *error);
/* Then fills in the rows, from a list unless that is null, and from what the patterns match. */
bool jobs_find(Jobs *jobs, const char *list, Error *error);
void jobs_free(Jobs *jobs);

static inline bool slot_is_filled(const Slot *slot) {
  return slot->file || slot->pattern.length || slot->column != NO_COLUMN;
}

/* The job after the unit that starts with `first`. */
int jobs_unit_end(const Jobs *jobs, int first);
/* The units that have a job to run. */
int jobs_count_pending_units(const Jobs *jobs);
