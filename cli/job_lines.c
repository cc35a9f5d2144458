#include "cli/job_lines.h"

#include "cli/json.h"
#include "cli/summary.h"

static const char *const state_names[] = {[GRAPHRUN_JOB_PENDING] = "pending",
                                          [GRAPHRUN_JOB_DONE] = "done",
                                          [GRAPHRUN_JOB_SKIPPED] = "skipped",
                                          [GRAPHRUN_JOB_FAILED] = "failed"};

static const char *name_of(const graphrun_graph *graph, graphrun_kind kind, size_t index) {
  return graphrun_graph_element(graph, kind, index)->name;
}

/* ---- As text --------------------------------------------------------------------------------- */

static void print_files(FILE *out, const graphrun_graph *graph, graphrun_kind kind,
                        const graphrun_tensor *tensors) {
  for (size_t i = 0; i < graphrun_graph_count(graph, kind); i++)
    if (tensors[i].file) fprintf(out, " %s=%s", name_of(graph, kind, i), tensors[i].file);
}

void print_job_listing(FILE *out, const graphrun_graph *graph, const graphrun_job *job) {
  fprintf(out, "%s:", job->id);
  print_files(out, graph, GRAPHRUN_INPUT, job->inputs);
  for (size_t i = 0; i < job->param_count; i++)
    fprintf(out, " %s=%s", job->params[i].name, job->params[i].value);
  fputs(" ->", out);
  print_files(out, graph, GRAPHRUN_OUTPUT, job->outputs);
  fputs(job->error                           ? " (would fail)\n"
        : job->state == GRAPHRUN_JOB_SKIPPED ? " (up to date)\n"
                                             : "\n",
        out);
}

void print_job_summaries(FILE *out, const graphrun_graph *graph, const graphrun_job *job) {
  for (size_t i = 0; i < graphrun_graph_count(graph, GRAPHRUN_OUTPUT); i++) {
    if (!job->outputs[i].summary) continue;
    fprintf(out, "%s: %s: ", job->id, name_of(graph, GRAPHRUN_OUTPUT, i));
    print_statistics(out, job->outputs[i].summary);
    fputc('\n', out);
  }
}

/* ---- As JSON --------------------------------------------------------------------------------- */

static json_t *places_as_json(const graphrun_graph *graph, graphrun_kind kind,
                              const graphrun_tensor *tensors) {
  json_t *places = json_object();
  for (size_t i = 0; i < graphrun_graph_count(graph, kind); i++)
    if (tensors[i].file)
      json_object_set_new(places, name_of(graph, kind, i), text_as_json(tensors[i].file));
  return places;
}

static json_t *summaries_as_json(const graphrun_graph *graph, const graphrun_job *job) {
  json_t *summaries = json_object();
  for (size_t i = 0; i < graphrun_graph_count(graph, GRAPHRUN_OUTPUT); i++) {
    if (!job->outputs[i].summary) continue;
    json_t *summary = json_object();
    add_summary(summary, job->outputs[i].summary);
    json_object_set_new(summaries, name_of(graph, GRAPHRUN_OUTPUT, i), summary);
  }
  return summaries;
}

void print_job_json(FILE *out, const graphrun_graph *graph, const graphrun_job *job) {
  json_t *params = json_object();
  for (size_t i = 0; i < job->param_count; i++)
    json_object_set_new(params, job->params[i].name, value_as_json(job->params[i].value));
  json_t *line = allocated(json_pack(
      "{so ss so so so so so}", "id", text_as_json(job->id), "status", state_names[job->state],
      "inputs", places_as_json(graph, GRAPHRUN_INPUT, job->inputs), "params", params, "outputs",
      places_as_json(graph, GRAPHRUN_OUTPUT, job->outputs), "summaries",
      summaries_as_json(graph, job), "error",
      text_as_json(job->error ? job->error->message : nullptr)));
  json_dumpf(line, out, 0);
  fputc('\n', out);
  json_decref(line);
}
