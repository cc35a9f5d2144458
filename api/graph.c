/* Loading and building graphs. */
#include "api/call.h"
#include "formats/file_log.h"
#include "formats/graph_file.h"

static void add_to_origin(void *origin, const char *, const struct stat *info) {
  *(uint64_t *)origin = hash_bytes(origin, sizeof(uint64_t), file_stamp(info));
}

graphrun_status graphrun_graph_load(const char *path, graphrun_graph **graph,
                                    graphrun_error *error) {
  ApiCall call;
  uint64_t origin = 0;
  struct stat info;
  if (stat(path, &info) == 0) add_to_origin(&origin, path, &info);
  const FileListener listener = {add_to_origin, &origin};
  file_log_listen(&listener);
  *graph = graph_file_load(path, api_enter(&call, error));
  file_log_listen(nullptr);
  if (*graph) (*graph)->origin = origin;
  return api_leave(&call, *graph != nullptr);
}

graphrun_status graphrun_graph_parse(const char *xml, size_t size, graphrun_graph **graph,
                                     graphrun_error *error) {
  ApiCall call;
  *graph = graph_file_parse(xml, size, api_enter(&call, error));
  if (*graph) (*graph)->origin = hash_bytes(xml, size, 0);
  return api_leave(&call, *graph != nullptr);
}

graphrun_status graphrun_graph_create(const char *name, graphrun_graph **graph,
                                      graphrun_error *error) {
  ApiCall call;
  *graph = graph_create(nullptr, 0, &(GraphHeader){name}, api_enter(&call, error));
  return api_leave(&call, *graph != nullptr);
}

void graphrun_graph_free(graphrun_graph *graph) {
  graph_free(graph);
}

static bool is_kind(graphrun_kind kind) {
  return (unsigned)kind < ELEMENT_KINDS;
}

static bool check_kind(graphrun_kind kind, Error *error) {
  return is_kind(kind) || FAIL(error, GRAPHRUN_ERROR_USAGE, "%d is no kind of element", (int)kind);
}

graphrun_status graphrun_graph_add(graphrun_graph *graph, graphrun_kind kind,
                                   const graphrun_element *element, graphrun_error *error) {
  ApiCall call;
  error = api_enter(&call, error);
  return api_leave(&call, check_kind(kind, error) && graph_add(graph, kind, element, 0, error));
}

graphrun_status graphrun_graph_add_statements(graphrun_graph *graph, const char *statements,
                                              graphrun_error *error) {
  ApiCall call;
  error = api_enter(&call, error);
  return api_leave(&call, graph_add_statements(graph, statements, error));
}

const char *graphrun_graph_name(const graphrun_graph *graph) {
  return graph->name;
}

size_t graphrun_graph_count(const graphrun_graph *graph, graphrun_kind kind) {
  return is_kind(kind) ? (size_t)graph->counts[kind] : 0;
}

const graphrun_element *graphrun_graph_element(const graphrun_graph *graph, graphrun_kind kind,
                                               size_t index) {
  return index < graphrun_graph_count(graph, kind) ? &graph->elements[kind][index]->text : nullptr;
}

static bool find(const Graph *graph, graphrun_kind kind, const char *name, size_t *index,
                 Error *error) {
  const Element *element = graph_find(graph, kind, name);
  if (element) *index = (size_t)element->index;
  return element || FAIL(error, GRAPHRUN_ERROR_USAGE, "the graph has no %s '%.200s'%s",
                         element_kind_names[kind], name, graph_nearest(graph, kind, name).text);
}

graphrun_status graphrun_graph_find(const graphrun_graph *graph, graphrun_kind kind,
                                    const char *name, size_t *index, graphrun_error *error) {
  ApiCall call;
  error = api_enter(&call, error);
  return api_leave(&call, check_kind(kind, error) && find(graph, kind, name, index, error));
}
