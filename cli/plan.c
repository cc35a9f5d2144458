/* graphrun plan GRAPH */
#include <inttypes.h>

#include "cli/commands.h"
#include "cli/dot.h"
#include "cli/json.h"

typedef struct StagePrinter {
  FILE *out;
  size_t count;
} StagePrinter;

static void print_side(FILE *out, const Job *job, const Side *side) {
  const bool inputs = side->kind == GRAPHRUN_INPUT;
  for (size_t i = 0; i < side->count; i++) {
    const Port port = job_port(job, side, i);
    fputs(inputs ? "  input  " : "  output ", out);
    print_tensor(out, port.element->name, port.type);
    if (port.file) fprintf(out, ", %s %s", inputs ? "from" : "to", port.file);
    fputs(inputs && !port.file ? ", assumed\n" : "\n", out);
  }
}

static void print_names(FILE *out, const char *heading, const char *const *names, size_t count) {
  if (count == 0) return;
  fprintf(out, "  %-6s", heading);
  for (size_t i = 0; i < count; i++) fprintf(out, " %s", names[i]);
  fputc('\n', out);
}

static void print_stage(void *context, const graphrun_stage *stage) {
  StagePrinter *printer = context;
  FILE *out = printer->out;
  fprintf(out, "\nstage %zu on %s: %s\n", ++printer->count, stage->backend, stage->reason);
  print_names(out, "reads", stage->reads, stage->read_count);
  print_names(out, "nodes", stage->nodes, stage->node_count);
  print_names(out, "writes", stage->writes, stage->write_count);
  fprintf(out,
          "  work   %zu instruction%s over %s, in %" PRId64 " window%s of %s, on %d thread%s\n",
          stage->instructions, plural((int64_t)stage->instructions),
          spell_shape(stage->rank, stage->shape).text, stage->windows, plural(stage->windows),
          spell_shape(stage->rank, stage->window).text, stage->threads, plural(stage->threads));
}

static bool print_plan(FILE *out, const Job *job, Error *error) {
  fprintf(out, "graph %s\n", graphrun_graph_name(job->graph));
  print_side(out, job, &job->inputs);
  print_side(out, job, &job->outputs);
  return job_visit_stages(job, print_stage, &(StagePrinter){out}, error);
}

static void append_stage(void *stages, const graphrun_stage *stage) {
  json_t *object = json_object();
  json_object_set_new(object, "backend", text_as_json(stage->backend));
  json_object_set_new(object, "reason", text_as_json(stage->reason));
  json_object_set_new(object, "reads", names_as_json(stage->reads, stage->read_count));
  json_object_set_new(object, "nodes", names_as_json(stage->nodes, stage->node_count));
  json_object_set_new(object, "writes", names_as_json(stage->writes, stage->write_count));
  json_object_set_new(object, "shape", shape_as_json(stage->rank, stage->shape));
  json_object_set_new(object, "window", shape_as_json(stage->rank, stage->window));
  json_object_set_new(object, "windows", json_integer(stage->windows));
  json_object_set_new(object, "instructions", json_integer((json_int_t)stage->instructions));
  json_object_set_new(object, "threads", json_integer(stage->threads));
  json_array_append_new(stages, object);
}

static bool report_plan_as_json(Report *report, const Job *job, Error *error) {
  json_t *plan = json_object(), *stages = json_array();
  const bool visited = job_visit_stages(job, append_stage, stages, error);
  json_object_set_new(plan, "graph", text_as_json(graphrun_graph_name(job->graph)));
  json_object_set_new(plan, "inputs", side_as_json(job, &job->inputs));
  json_object_set_new(plan, "outputs", side_as_json(job, &job->outputs));
  json_object_set_new(plan, "stages", stages);
  report_json(report, plan);
  return visited;
}

static bool report_plan(const Job *job, const Arguments *arguments, Report *report, Error *error) {
  if (arguments->json) return report_plan_as_json(report, job, error);
  if (arguments->dot) return print_plan_as_dot(report->text, job, error);
  return print_plan(report->text, job, error);
}

bool command_plan(const Arguments *arguments, Report *report, Error *error) {
  Job job;
  const bool done = job_open(&job, arguments, /*needs_data=*/false, error) &&
                    report_plan(&job, arguments, report, error);
  job_close(&job);
  return done;
}
