/* graphrun help, graphrun version */
#include "cli/json.h"
#include "cli/options.h"

enum { HELP_COLUMN = 28 };

static const char usage[] =
    "graphrun runs a graph of tensor operations over arrays of any size, in one fused pass.\n\n"
    "Usage:\n"
    "  graphrun model.xml [-i NAME=FILE]... [-o NAME=FILE]... [-p NAME=VALUE]...\n"
    "  graphrun -e 'product = a * conj(b)' -i a=a.npy -i b=b.npy -o product=p.npy\n"
    "  graphrun batch model.xml -i red='in/{id}_B4.TIF' -o ndvi='out/{id}.tif'\n"
    "  graphrun COMMAND [OPTION]...\n";

static void finish_row(FILE *out, int column, const char *help) {
  fprintf(out, "%*s %s\n", column < HELP_COLUMN ? HELP_COLUMN - column : 0, "", help);
}

static void print_help(FILE *out) {
  static const char *const operands[] = {
      [NO_OPERAND] = "", [GRAPH_OPERAND] = " GRAPH", [FILE_OPERAND] = " FILE"};
  fprintf(out, "%s\nCommands:\n", usage);
  for (const Command *command = command_table; command->name; command++)
    finish_row(out, fprintf(out, "  %s%s", command->name, operands[command->operand]),
               command->help);
  fputs("\nOptions, in any position:\n", out);
  for (const Option *option = option_table; option->name; option++) {
    int column = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");
    column += fprintf(out, "--%s%s", option->name, option->value->placeholder);
    finish_row(out, column, option->help);
  }
  fputs("\nExit status: 0 done, 1 the run failed, 2 bad usage or a bad graph.\n", out);
}

static json_t *help_as_json(void) {
  json_t *commands = json_object(), *options = json_object();
  for (const Command *command = command_table; command->name; command++)
    json_object_set_new(commands, command->name, json_string(command->help));
  for (const Option *option = option_table; option->name; option++)
    json_object_set_new(options, option->name, json_string(option->help));
  return json_pack("{so so}", "commands", commands, "options", options);
}

bool command_help(const Arguments *arguments, Report *report, Error *) {
  if (arguments->json)
    report_json(report, help_as_json());
  else
    print_help(report->text);
  return true;
}

bool command_version(const Arguments *arguments, Report *report, Error *) {
  if (arguments->json)
    report_json(report, json_pack("{ss}", "version", graphrun_version()));
  else
    fprintf(report->text, "graphrun %s\n", graphrun_version());
  return true;
}
