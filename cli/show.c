/* graphrun show FILE */
#include <string.h>

#include "cli/commands.h"
#include "cli/json.h"

/* ---- Tensor files ---------------------------------------------------------------------------- */

typedef struct Listing {
  FILE *out;
  const char *path;
} Listing;

static void print_stored(void *context, const graphrun_stored *tensor) {
  const Listing *listing = context;
  print_tensor(listing->out, *tensor->name ? tensor->name : listing->path, &tensor->type);
  fprintf(listing->out, "\n  format: %s\n", tensor->format);
  for (size_t i = 0; i < tensor->tag_count; i++)
    fprintf(listing->out, "  %s: %s\n", tensor->tags[i].name, tensor->tags[i].value);
}

static void append_stored(void *tensors, const graphrun_stored *tensor) {
  json_t *object = tensor_as_json(tensor->name, &tensor->type), *tags = json_object();
  for (size_t i = 0; i < tensor->tag_count; i++) {
    json_t *name = text_as_json(tensor->tags[i].name);
    json_object_set_new(tags, json_string_value(name), text_as_json(tensor->tags[i].value));
    json_decref(name);
  }
  json_object_set_new(object, "format", text_as_json(tensor->format));
  json_object_set_new(object, "tags", tags);
  json_array_append_new(tensors, object);
}

static bool show_tensors(const Arguments *arguments, Report *report, Error *error) {
  const char *path = arguments->file;
  if (!arguments->json)
    return graphrun_file_list(path, print_stored, &(Listing){report->text, path}, error) ==
           GRAPHRUN_OK;
  json_t *tensors = json_array();
  const bool listed = graphrun_file_list(path, append_stored, tensors, error) == GRAPHRUN_OK;
  report_json(report, json_pack("{so}", "tensors", tensors));
  return listed;
}

/* ---- Graph files ----------------------------------------------------------------------------- */

/* What the caller of a graph deals with. */
static const struct {
  graphrun_kind kind;
  const char *one, *many;
} shown_kinds[] = {{GRAPHRUN_INPUT, "input", "inputs"},
                   {GRAPHRUN_PARAM, "param", "params"},
                   {GRAPHRUN_OUTPUT, "output", "outputs"}};
enum { SHOWN_KINDS = sizeof shown_kinds / sizeof *shown_kinds };

static json_t *element_as_json(const graphrun_element *element) {
  const graphrun_setting attributes[] = {{"name", element->name},     {"dtype", element->dtype},
                                         {"shape", element->shape},   {"value", element->value},
                                         {"format", element->format}, {"valid", element->valid},
                                         {"nodata", element->nodata}, {"file", element->file}};
  json_t *object = json_object();
  for (size_t i = 0; i < sizeof attributes / sizeof *attributes; i++)
    if (attributes[i].value)
      json_object_set_new(object, attributes[i].name, text_as_json(attributes[i].value));
  return object;
}

static json_t *graph_as_json(const graphrun_graph *graph) {
  json_t *object = json_pack("{so}", "graph", text_as_json(graphrun_graph_name(graph)));
  for (size_t k = 0; k < SHOWN_KINDS; k++) {
    const graphrun_kind kind = shown_kinds[k].kind;
    json_t *elements = json_array();
    for (size_t i = 0; i < graphrun_graph_count(graph, kind); i++)
      json_array_append_new(elements, element_as_json(graphrun_graph_element(graph, kind, i)));
    json_object_set_new(object, shown_kinds[k].many, elements);
  }
  return object;
}

static void print_element(FILE *out, const char *kind, const graphrun_element *element) {
  json_t *attributes = element_as_json(element), *value;
  json_object_del(attributes, "name");
  fprintf(out, "  %-6s %s", kind, element->name);
  const char *name;
  json_object_foreach(attributes, name, value) {
    fprintf(out, " %s=\"%s\"", name, json_string_value(value));
  }
  fputc('\n', out);
  json_decref(attributes);
}

static void print_graph(FILE *out, const graphrun_graph *graph) {
  fprintf(out, "graph %s\n", graphrun_graph_name(graph));
  for (size_t k = 0; k < SHOWN_KINDS; k++)
    for (size_t i = 0; i < graphrun_graph_count(graph, shown_kinds[k].kind); i++)
      print_element(out, shown_kinds[k].one, graphrun_graph_element(graph, shown_kinds[k].kind, i));
}

static bool show_graph(const Arguments *arguments, Report *report, Error *error) {
  graphrun_graph *graph;
  if (graphrun_graph_load(arguments->file, &graph, error) != GRAPHRUN_OK) return false;
  if (arguments->json)
    report_json(report, graph_as_json(graph));
  else
    print_graph(report->text, graph);
  graphrun_graph_free(graph);
  return true;
}

bool command_show(const Arguments *arguments, Report *report, Error *error) {
  const char *extension = strrchr(arguments->file, '.');
  const bool is_graph = extension && strcasecmp(extension, ".xml") == 0;
  return is_graph ? show_graph(arguments, report, error) : show_tensors(arguments, report, error);
}
