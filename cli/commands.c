#include "cli/commands.h"

#include <string.h>

const Command command_table[] = {
    {"run", command_run, GRAPH_OPERAND, GRAPH_OPTIONS | RANDOM_OPTIONS | RUN_OPTIONS | RANK_OPTIONS,
     "run a graph (the default command)"},
    {"batch", command_batch, GRAPH_OPERAND, GRAPH_OPTIONS | BATCH_OPTIONS | RANK_OPTIONS,
     "run it on many files, given by {wildcards} or --jobs; resumes"},
    {"plan", command_plan, GRAPH_OPERAND, GRAPH_OPTIONS | RANDOM_OPTIONS | PLAN_OPTIONS,
     "show its stages, backends and windows, and why; needs no data"},
    {"bench", command_bench, GRAPH_OPERAND, GRAPH_OPTIONS | RANDOM_OPTIONS,
     "time it in memory, beside this machine's limit"},
    {"show", command_show, FILE_OPERAND, COMMON_OPTIONS, "describe a tensor file or a graph file"},
    {"devices", command_devices, NO_OPERAND, COMMON_OPTIONS,
     "list the backends, their devices and the machine"},
    {"ops", command_ops, NO_OPERAND, COMMON_OPTIONS, "list the operations"},
    {"help", command_help, NO_OPERAND, COMMON_OPTIONS, "print this help"},
    {"version", command_version, NO_OPERAND, COMMON_OPTIONS, "print the version"},
    {}};

const Command *command_named(const char *name) {
  for (const Command *command = command_table; command->name; command++)
    if (strcmp(command->name, name) == 0) return command;
  return nullptr;
}
