/* The command line, parsed and checked. */
#pragma once

#include "cli/failure.h"

typedef struct Command Command;

/* NAME=VALUE pairs. A pair's two texts share one allocation, which starts at the name. */
typedef struct Settings {
  graphrun_setting *items;
  size_t count;
} Settings;

typedef struct Seed {
  bool given;
  uint64_t value;
} Seed;

typedef struct Shard {
  int index, count; /* from 0 */
} Shard;

typedef struct Arguments {
  const Command *command;
  const char *file;  /* the graph, or what to show */
  const char *trace; /* where to write the timeline */
  const char *jobs;  /* the list of a batch */
  char *statements;  /* of every -e, one to a line */
  Settings inputs, outputs, params, nodata;
  Seed random;
  Shard shard;
  graphrun_options options;
  bool force, dry_run, no_mpi, json, dot, quiet, help, version;
} Arguments;

/* Free the arguments whether or not this succeeds. */
bool arguments_parse(Arguments *arguments, int argc, char **argv, Error *error);
void arguments_free(Arguments *arguments);
