#include "formats/openvino/net.h"

#include <string.h>
#include <strings.h>

typedef struct EdgeEnd {
  int64_t layer, port, is_output;
} EdgeEnd;

struct Edge {
  EdgeEnd from, to;
  int line;
};

bool layer_is(const Layer *layer, const char *type) {
  return strcasecmp(layer->type, type) == 0;
}

const char *layer_attribute(const Layer *layer, const char *name) {
  for (int i = 0; i < layer->attribute_count; i++)
    if (strcmp(layer->attributes[i].name, name) == 0) return layer->attributes[i].value;
  return nullptr;
}

const char *layer_required_attribute(Net *net, const Layer *layer, const char *name) {
  const char *value = layer_attribute(layer, name);
  if (!value) NET_REFUSE(net, "its <data> needs the attribute '%s'", name);
  return value;
}

int64_t net_parse_count(Net *net, const char *what, const char *text) {
  Number number;
  if (!number_parse(text, &number) || !number_is_size(number))
    NET_REFUSE(net, "%s '%.80s' is not a whole number from 0 to 2^58", what, text);
  return (int64_t)number.integer;
}

bool net_try(Net *net, Error *error, void (*work)(void *context), void *context) {
  if (arena_try(&net->graph->arena, error, work, context)) return true;
  const Layer *layer = net->culprit;
  if (layer) error_prefix(error, "%.80s layer '%.200s'", layer->type, layer->name);
  if (layer || net->line)
    error_prefix_line(error, net->graph->path, layer ? layer->line : net->line);
  return false;
}

void net_pass_on(Net *net, bool done) {
  if (done) return;
  net->culprit = nullptr;
  arena_escape(&net->graph->arena);
}

/* ---- Elements -------------------------------------------------------------------------------- */

static const char *required(Net *net, const XmlElement *element, const char *name) {
  const char *value = xml_attribute(element, name);
  if (!value) NET_REFUSE(net, "<%s> needs the attribute '%s'", element->name, name);
  return value;
}

static int64_t required_count(Net *net, const XmlElement *element, const char *name) {
  return net_parse_count(net, name, required(net, element, name));
}

static Layer *last_layer(const Net *net) {
  return net->layers[net->layer_count - 1];
}

static void read_root(Net *net, const XmlElement *element) {
  const int64_t version = required_count(net, element, "version");
  if (version != 10 && version != 11)
    NET_REFUSE(net, "it is OpenVINO IR of version %lld, but graphrun reads versions 10 and 11",
               (long long)version);
  net->version = (int)version;
}

static void read_layer(Net *net, const XmlElement *element) {
  Arena *arena = &net->graph->arena;
  net->layer_id = required_count(net, element, "id");
  int *number = table_slot(arena, &net->layer_numbers, &net->layer_id, sizeof net->layer_id);
  if (*number >= 0)
    NET_REFUSE(net, "id %lld is already taken by the layer on line %d", (long long)net->layer_id,
               net->layers[*number]->line);
  *number = net->layer_count;
  Layer *layer = *ARENA_PUSH(arena, net->layers, net->layer_count) = ARENA_NEW(arena, Layer, 1);
  layer->name = arena_string(arena, required(net, element, "name"));
  layer->type = arena_string(arena, required(net, element, "type"));
  layer->version = arena_string(arena, required(net, element, "version"));
  layer->output_names = arena_string(arena, xml_attribute(element, "output_names"));
  layer->line = element->line;
}

static void read_data(Net *net, const XmlElement *element) {
  Arena *arena = &net->graph->arena;
  Layer *layer = last_layer(net);
  layer->attribute_count = element->attribute_count;
  layer->attributes = ARENA_NEW(arena, graphrun_setting, element->attribute_count);
  for (int i = 0; i < element->attribute_count; i++)
    layer->attributes[i] = (graphrun_setting){arena_string(arena, element->attributes[i].name),
                                              arena_string(arena, element->attributes[i].value)};
}

/* A port's id is only a label for edges. Its position says which operand it is. */
static void place_port(Net *net, const XmlElement *element, bool is_output, int position) {
  const EdgeEnd end = {net->layer_id, required_count(net, element, "id"), is_output};
  int *known = table_slot(&net->graph->arena, &net->port_positions, &end, sizeof end);
  if (*known >= 0) NET_REFUSE(net, "the layer already has a port %lld", (long long)end.port);
  *known = position;
}

static void read_input_port(Net *net, const XmlElement *element) {
  Layer *layer = last_layer(net);
  place_port(net, element, false, layer->input_count);
  *ARENA_PUSH(&net->graph->arena, layer->inputs, layer->input_count) = (Origin){};
}

static void read_output_port(Net *net, const XmlElement *element) {
  Arena *arena = &net->graph->arena;
  Layer *layer = last_layer(net);
  place_port(net, element, true, layer->output_count);
  *ARENA_PUSH(arena, layer->port_names, layer->output_count) =
      arena_string(arena, xml_attribute(element, "names"));
}

static void read_edge(Net *net, const XmlElement *element) {
  Edge *edge = ARENA_PUSH(&net->graph->arena, net->edges, net->edge_count);
  *edge = (Edge){.from.is_output = true, .line = element->line};
  edge->from.layer = required_count(net, element, "from-layer");
  edge->from.port = required_count(net, element, "from-port");
  edge->to.layer = required_count(net, element, "to-layer");
  edge->to.port = required_count(net, element, "to-port");
}

enum { OUTSIDE, NET, LAYERS, LAYER, DATA, INPUT, INPUT_PORT, OUTPUT, OUTPUT_PORT, EDGES, EDGE };

/* Any other element is skipped with all that it holds: hints, the sizes and precisions of ports,
 * which are worked out again, and the bodies of loops. */
static const struct {
  int parent;
  const char *name;
  void (*read)(Net *net, const XmlElement *element);
} places[] = {
    [NET] = {OUTSIDE, "net", read_root},
    [LAYERS] = {NET, "layers"},
    [LAYER] = {LAYERS, "layer", read_layer},
    [DATA] = {LAYER, "data", read_data},
    [INPUT] = {LAYER, "input"},
    [INPUT_PORT] = {INPUT, "port", read_input_port},
    [OUTPUT] = {LAYER, "output"},
    [OUTPUT_PORT] = {OUTPUT, "port", read_output_port},
    [EDGES] = {NET, "edges"},
    [EDGE] = {EDGES, "edge", read_edge},
};

typedef struct Reading {
  Net *net;
  const XmlElement *element;
} Reading;

static void read_place(void *context) {
  const Reading *reading = context;
  places[reading->net->place].read(reading->net, reading->element);
}

bool net_read_element(Net *net, const XmlElement *element, Error *error) {
  for (; net->place_depth > element->depth; net->place_depth--)
    net->place = places[net->place].parent;
  for (int place = NET; net->place_depth == element->depth && place < COUNT_OF(places); place++)
    if (places[place].parent == net->place && strcasecmp(places[place].name, element->name) == 0) {
      net->place = place;
      net->place_depth++;
      net->line = element->line;
      return !places[place].read || net_try(net, error, read_place, &(Reading){net, element});
    }
  return true;
}

/* ---- Edges ----------------------------------------------------------------------------------- */

static Origin find_port(Net *net, EdgeEnd end) {
  const int number = table_get(&net->layer_numbers, &end.layer, sizeof end.layer);
  if (number < 0) NET_REFUSE(net, "no layer has the id %lld", (long long)end.layer);
  const Origin port = {net->layers[number], table_get(&net->port_positions, &end, sizeof end)};
  if (port.port < 0)
    NET_REFUSE(net, "layer '%.200s' has no %s port %lld", port.layer->name,
               end.is_output ? "output" : "input", (long long)end.port);
  return port;
}

void net_connect(Net *net) {
  for (int i = 0; i < net->edge_count; i++) {
    const Edge *edge = &net->edges[i];
    net->line = edge->line;
    const Origin to = find_port(net, edge->to);
    if (to.layer->inputs[to.port].layer)
      NET_REFUSE(net, "another edge already ends at port %lld of layer '%.200s'",
                 (long long)edge->to.port, to.layer->name);
    to.layer->inputs[to.port] = find_port(net, edge->from);
  }
  net->line = 0;
}
