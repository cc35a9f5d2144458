/* graphrun [run] GRAPH */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/json.h"
#include "cli/progress.h"
#include "cli/random.h"
#include "cli/ranks.h"
#include "cli/summary.h"
#include "cli/trace.h"

/* A device does not count: text cannot spoil what goes to a terminal or to /dev/null. */
static bool is_standard_output(const char *path) {
  struct stat file, standard;
  return path && stat(path, &file) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
         file.st_dev == standard.st_dev && file.st_ino == standard.st_ino && !S_ISCHR(file.st_mode);
}

static bool writes_standard_output(const Job *job) {
  for (size_t i = 0; i < job->outputs.count; i++)
    if (is_standard_output(job_port(job, &job->outputs, i).file)) return true;
  return false;
}

static void ask_for_summaries(Job *job) {
  for (size_t i = 0; i < job->outputs.count; i++) {
    const Port output = job_port(job, &job->outputs, i);
    if (!output.file) output.tensor->summary = allocated(calloc(1, sizeof(graphrun_summary)));
  }
}

/* The output after the run, when an `extract` has its real length. `type` is room for its type. */
static Port finished_output(const Job *job, size_t index, graphrun_type *type) {
  Port output = job_port(job, &job->outputs, index);
  *type = *output.type;
  if (type->variable_length) type->shape = &output.tensor->length;
  type->variable_length = false;
  output.type = type;
  return output;
}

static void print_summary(FILE *out, const graphrun_summary *summary) {
  fputs("\n  ", out);
  print_statistics(out, summary);
  for (int i = 0; i < summary->corner_count; i++)
    fprintf(out, "%s%s", i ? ", " : "\n  corners ", summary->corners[i]);
}

static void print_output(FILE *out, const Port *output) {
  const graphrun_summary *summary = output->tensor->summary;
  print_tensor(out, output->element->name, output->type);
  if (!summary)
    fprintf(out, ", written to %s", output->file);
  else if (output->type->rank == 0)
    fprintf(out, "\n  value %s%s", summary->corners[0], summary->invalid_count ? ", invalid" : "");
  else
    print_summary(out, summary);
  fputc('\n', out);
}

static void print_outputs(FILE *out, const Job *job) {
  for (size_t i = 0; i < job->outputs.count; i++) {
    graphrun_type type;
    const Port output = finished_output(job, i, &type);
    print_output(out, &output);
  }
}

static json_t *run_as_json(const Job *job) {
  json_t *outputs = json_array();
  for (size_t i = 0; i < job->outputs.count; i++) {
    graphrun_type type;
    const Port output = finished_output(job, i, &type);
    json_t *object = port_as_json(&output);
    if (output.tensor->summary) add_summary(object, output.tensor->summary);
    json_array_append_new(outputs, object);
  }
  return json_pack("{so so so}", "graph", text_as_json(graphrun_graph_name(job->graph)), "inputs",
                   side_as_json(job, &job->inputs), "outputs", outputs);
}

static bool run_watched(Job *job, bool quiet, graphrun_trace *trace, Error *error) {
  Progress progress;
  graphrun_monitor monitor = progress_start(&progress, quiet);
  monitor.trace = trace;
  const bool done = job_run(job, &monitor, error);
  progress_finish(&progress);
  return done;
}

static bool run_traced(Job *job, const Arguments *arguments, Error *error) {
  Tracing tracing;
  const bool done = all_succeeded(arguments->options.ranks,
                                  tracing_open(&tracing, job, arguments, error), error) &&
                    run_watched(job, arguments->quiet, tracing.trace, error) &&
                    tracing_write(&tracing, job, error);
  tracing_close(&tracing);
  return done;
}

static bool run_and_report(Job *job, const Arguments *arguments, Report *report, Error *error) {
  if (writes_standard_output(job) || is_standard_output(arguments->trace))
    report->destination = stderr;
  ask_for_summaries(job);
  if (!all_succeeded(arguments->options.ranks, job_randomise_unbound(job, arguments, error),
                     error) ||
      !run_traced(job, arguments, error))
    return false;
  if (arguments->json)
    report_json(report, run_as_json(job));
  else if (!arguments->quiet)
    print_outputs(report->text, job);
  return true;
}

bool command_run(const Arguments *arguments, Report *report, Error *error) {
  Job job;
  const bool done = all_succeeded(arguments->options.ranks,
                                  job_open(&job, arguments, /*needs_data=*/true, error), error) &&
                    run_and_report(&job, arguments, report, error);
  job_close(&job);
  return done;
}
