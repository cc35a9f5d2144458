/* The table of commands. Each is one function, in a file of its own. */
#pragma once

#include "cli/arguments.h"
#include "cli/report.h"

typedef enum Operand { NO_OPERAND, GRAPH_OPERAND, FILE_OPERAND } Operand;

/* Bits, so that a command can take several groups. All take the common ones. */
typedef enum OptionGroup {
  COMMON_OPTIONS = 0,
  GRAPH_OPTIONS = 1,
  PLAN_OPTIONS = 2,
  RUN_OPTIONS = 4,
  BATCH_OPTIONS = 8,
  RANDOM_OPTIONS = 16,
  RANK_OPTIONS = 32
} OptionGroup;

typedef bool CommandFunction(const Arguments *arguments, Report *report, Error *error);

struct Command {
  const char *name;
  CommandFunction *perform;
  Operand operand;
  OptionGroup options;
  const char *help;
};

/* Starts with the default command, and ends with a row that has no name. */
extern const Command command_table[];

/* Null if there is none. */
const Command *command_named(const char *name);

CommandFunction command_run, command_batch, command_plan, command_bench, command_show,
    command_devices, command_ops, command_help, command_version;
