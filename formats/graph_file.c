#include "formats/graph_file.h"

#include <string.h>
#include <strings.h>

#include "core/spelling.h"
#include "formats/openvino/import.h"
#include "formats/xml.h"

typedef struct Loader {
  const char *path;
  Graph *graph;
  Net net; /* has a graph only if the file is OpenVINO's */
} Loader;

/* Says where the failure in `error` is. Yields false. */
static bool blame(const Loader *loader, int line, Error *error) {
  error_prefix_line(error, loader->path, line);
  return false;
}

static bool set_header_attribute(GraphHeader *header, const XmlAttribute *attribute, Error *error) {
  if (strcmp(attribute->name, "xsi:noNamespaceSchemaLocation") == 0) return true; /* for editors */
  const struct {
    const char *name, **value;
  } fields[] = {{"name", &header->name},
                {"version", &header->version},
                {"overflow", &header->overflow},
                {"backends", &header->backends}};
  for (int i = 0; i < COUNT_OF(fields); i++)
    if (strcmp(attribute->name, fields[i].name) == 0) {
      *fields[i].value = attribute->value;
      return true;
    }
  Spelling spelling = {.word = attribute->name};
  for (int i = 0; i < COUNT_OF(fields); i++) spelling_offer(&spelling, fields[i].name);
  return FAIL(error, GRAPHRUN_ERROR_GRAPH, "unknown attribute '%s' of <graph>%s", attribute->name,
              spelling_hint(&spelling).text);
}

static bool check_root_name(const char *name, Error *error) {
  return strcmp(name, "graph") == 0 ||
         FAIL(error, GRAPHRUN_ERROR_GRAPH,
              "the root element is <%s>, but must be <graph>, or OpenVINO's <net>", name);
}

static bool start_net(Loader *loader, XmlElement *root, Error *error) {
  const GraphHeader header = {xml_attribute(root, "name"), .overflow = "wrap"};
  root->skips_text = true;
  loader->net.graph = loader->graph = graph_create(loader->path, root->line, &header, error);
  return loader->graph && net_read_element(&loader->net, root, error);
}

static bool read_root(Loader *loader, XmlElement *root, Error *error) {
  if (strcasecmp(root->name, "net") == 0) return start_net(loader, root, error);
  if (!check_root_name(root->name, error)) return blame(loader, root->line, error);
  GraphHeader header = {};
  for (int i = 0; i < root->attribute_count; i++)
    if (!set_header_attribute(&header, &root->attributes[i], error))
      return blame(loader, root->attributes[i].line, error);
  loader->graph = graph_create(loader->path, root->line, &header, error);
  return loader->graph != nullptr;
}

static bool find_kind(const XmlElement *element, graphrun_kind *kind, Error *error) {
  if (element->depth > 1)
    return FAIL(error, GRAPHRUN_ERROR_GRAPH,
                "<%s> is inside another element; does the one before it end with '/>'?",
                element->name);
  for (*kind = 0; (int)*kind < ELEMENT_KINDS; ++*kind)
    if (strcmp(element->name, element_kind_names[*kind]) == 0) return true;
  Spelling spelling = {.word = element->name};
  for (int i = 0; i < ELEMENT_KINDS; i++) spelling_offer(&spelling, element_kind_names[i]);
  return FAIL(error, GRAPHRUN_ERROR_GRAPH, "unknown element <%s>%s", element->name,
              spelling.nearest ? spelling_hint(&spelling).text
                               : "; a graph holds input, const, param, node and output");
}

static bool read_element(void *context, XmlElement *element, Error *error) {
  Loader *loader = context;
  if (element->depth == 0) return read_root(loader, element, error);
  if (loader->net.graph) return net_read_element(&loader->net, element, error);
  graphrun_kind kind;
  if (!find_kind(element, &kind, error)) return blame(loader, element->line, error);
  graphrun_element text = {};
  for (int i = 0; i < element->attribute_count; i++) {
    const XmlAttribute *attribute = &element->attributes[i];
    if (!element_set_attribute(kind, &text, attribute->name, attribute->value, error))
      return blame(loader, attribute->line, error);
  }
  return graph_add(loader->graph, kind, &text, element->line, error);
}

static Graph *finish(Loader *loader, bool was_read, Error *error) {
  if (was_read && (!loader->net.graph || net_import(&loader->net, error))) return loader->graph;
  graph_free(loader->graph);
  return nullptr;
}

Graph *graph_file_load(const char *path, Error *error) {
  Loader loader = {path};
  return finish(&loader, xml_read_file(path, read_element, &loader, error), error);
}

Graph *graph_file_parse(const char *xml, size_t size, Error *error) {
  Loader loader = {};
  return finish(&loader, xml_read_text(xml, size, read_element, &loader, error), error);
}
