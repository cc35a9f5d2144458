/* graphrun ops */
#include <string.h>

#include "cli/commands.h"
#include "cli/json.h"

enum { TYPES_COLUMN = 44 };

static void print_ops(FILE *out) {
  const char *group = "";
  graphrun_op op;
  for (size_t i = 0; graphrun_op_at(i, &op); i++) {
    if (strcmp(op.group, group) != 0) fprintf(out, "%s%s\n", i ? "\n" : "", op.group);
    group = op.group;
    const int column = fprintf(out, "  %s(%s)", op.name, op.parameters);
    fprintf(out, "%*s %s%s%s\n", column < TYPES_COLUMN ? TYPES_COLUMN - column : 0, "", op.types,
            *op.aliases ? "; also called " : "", op.aliases);
  }
}

static json_t *ops_as_json(void) {
  json_t *ops = json_array();
  graphrun_op op;
  for (size_t i = 0; graphrun_op_at(i, &op); i++) {
    json_t *object =
        json_pack("{ss ss ss}", "name", op.name, "group", op.group, "parameters", op.parameters);
    json_object_set_new(object, "aliases", words_as_json(op.aliases));
    json_object_set_new(object, "types", words_as_json(op.types));
    json_array_append_new(ops, object);
  }
  return json_pack("{so}", "ops", ops);
}

bool command_ops(const Arguments *arguments, Report *report, Error *) {
  if (arguments->json)
    report_json(report, ops_as_json());
  else
    print_ops(report->text);
  return true;
}
