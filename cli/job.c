#include "cli/job.h"

#include <stdlib.h>

#include "cli/json.h"

static bool build_graph(const Arguments *arguments, graphrun_graph **graph, Error *error) {
  if (graphrun_graph_create("expression", graph, error) != GRAPHRUN_OK) return false;
  /* Params come first, or the statements would take their names for inputs. */
  for (size_t i = 0; i < arguments->params.count; i++) {
    const graphrun_element param = {.name = arguments->params.items[i].name};
    if (graphrun_graph_add(*graph, GRAPHRUN_PARAM, &param, error) != GRAPHRUN_OK) return false;
  }
  return graphrun_graph_add_statements(*graph, arguments->statements, error) == GRAPHRUN_OK;
}

static bool read_graph(const Arguments *arguments, graphrun_graph **graph, Error *error) {
  if (arguments->statements) return build_graph(arguments, graph, error);
  return graphrun_graph_load(arguments->file, graph, error) == GRAPHRUN_OK;
}

static bool bind_files(const Job *job, Side *side, const Settings *files, Error *error) {
  side->count = graphrun_graph_count(job->graph, side->kind);
  side->tensors = allocated(calloc(side->count + 1, sizeof *side->tensors));
  for (size_t i = 0, index; i < files->count; i++) {
    const graphrun_setting *file = &files->items[i];
    if (graphrun_graph_find(job->graph, side->kind, file->name, &index, error) != GRAPHRUN_OK)
      return false;
    side->tensors[index].file = file->value;
  }
  return true;
}

/* The port as it is before planning: without a type. */
static Port bound_port(const Job *job, const Side *side, size_t index) {
  const graphrun_element *element = graphrun_graph_element(job->graph, side->kind, index);
  graphrun_tensor *tensor = &side->tensors[index];
  return (Port){element, nullptr, tensor->file ? tensor->file : element->file, tensor};
}

Port job_port(const Job *job, const Side *side, size_t index) {
  Port port = bound_port(job, side, index);
  port.type = side->kind == GRAPHRUN_INPUT ? graphrun_plan_input(job->plan, index)
                                           : graphrun_plan_output(job->plan, index);
  return port;
}

static bool check_inputs_bound(const Job *job, Error *error) {
  for (size_t i = 0; i < job->inputs.count; i++) {
    const Port input = bound_port(job, &job->inputs, i);
    if (!input.file)
      return fail_with(error, GRAPHRUN_ERROR_USAGE,
                       "input '%s' has no data: give it -i %s=FILE, or try --random",
                       input.element->name, input.element->name);
  }
  return true;
}

graphrun_options job_options(const Arguments *arguments) {
  graphrun_options options = arguments->options;
  options.params = arguments->params.items;
  options.param_count = arguments->params.count;
  options.nodata = arguments->nodata.items;
  options.nodata_count = arguments->nodata.count;
  return options;
}

static bool make_plan(Job *job, const Arguments *arguments, bool assume_unbound, Error *error) {
  graphrun_options options = job_options(arguments);
  options.assume_unbound = assume_unbound;
  return graphrun_plan_create(job->graph, job->inputs.tensors, &options, &job->plan, error) ==
         GRAPHRUN_OK;
}

bool job_open_unplanned(Job *job, const Arguments *arguments, Error *error) {
  *job = (Job){.inputs = {GRAPHRUN_INPUT}, .outputs = {GRAPHRUN_OUTPUT}};
  return read_graph(arguments, &job->graph, error) &&
         bind_files(job, &job->inputs, &arguments->inputs, error) &&
         bind_files(job, &job->outputs, &arguments->outputs, error);
}

bool job_open(Job *job, const Arguments *arguments, bool needs_data, Error *error) {
  const bool assume_unbound = !needs_data || arguments->random.given;
  return job_open_unplanned(job, arguments, error) &&
         (assume_unbound || check_inputs_bound(job, error)) &&
         make_plan(job, arguments, assume_unbound, error);
}

static void free_side(Side *side) {
  for (size_t i = 0; i < side->count; i++) {
    free(side->tensors[i].data);
    free(side->tensors[i].summary);
  }
  free(side->tensors);
}

void job_close(Job *job) {
  free_side(&job->inputs);
  free_side(&job->outputs);
  graphrun_plan_free(job->plan);
  graphrun_graph_free(job->graph);
  *job = (Job){};
}

bool job_run(Job *job, const graphrun_monitor *monitor, Error *error) {
  return graphrun_run(job->plan, job->inputs.tensors, job->outputs.tensors, monitor, error) ==
         GRAPHRUN_OK;
}

bool job_visit_stages(const Job *job, void (*visit)(void *context, const graphrun_stage *stage),
                      void *context, Error *error) {
  return graphrun_plan_stages(job->plan, job->inputs.tensors, job->outputs.tensors, visit, context,
                              error) == GRAPHRUN_OK;
}

json_t *port_as_json(const Port *port) {
  json_t *object = tensor_as_json(port->element->name, port->type);
  json_object_set_new(object, "file", text_as_json(port->file));
  return object;
}

json_t *side_as_json(const Job *job, const Side *side) {
  json_t *array = json_array();
  for (size_t i = 0; i < side->count; i++) {
    const Port port = job_port(job, side, i);
    json_array_append_new(array, port_as_json(&port));
  }
  return array;
}
