#include "formats/openvino/import.h"

#include <string.h>

#include "core/text.h"
#include "formats/openvino/boundary.h"
#include "formats/openvino/layer_type.h"

typedef struct Import {
  Net *net;
  Boundary boundary;
  Weights weights;
  Layer **layers; /* the live ones, by their definitions */
  LayerNode **nodes;
  int count;
} Import;

/* A layer is live if a Result or some state depends on it. Parameters are inputs even if unused. */
static void mark_live_layers(Net *net) {
  Layer **pending = ARENA_NEW(&net->graph->arena, Layer *, net->layer_count);
  int count = 0;
  for (int i = 0; i < net->layer_count; i++) {
    Layer *layer = net->layers[i];
    layer->live =
        layer_is(layer, "Result") || layer_is(layer, "Assign") || layer_is(layer, "Parameter");
    if (layer->live) pending[count++] = layer;
  }
  while (count) {
    const Layer *layer = net->culprit = pending[--count];
    for (int i = 0; i < layer->input_count; i++) {
      Layer *source = layer->inputs[i].layer;
      if (!source) NET_REFUSE(net, "no edge ends at its input %d", i);
      if (!source->live) pending[count++] = source;
      source->live = true;
    }
  }
}

/* ---- Layers that we do not compute ----------------------------------------------------------- */

typedef struct Stranger {
  const char *type;
  const Layer *first;
  int count;
} Stranger;

typedef struct Strangers {
  Table known;
  Stranger *items;
  int count;
} Strangers;

/* If we know the type, it is its opset that we do not. */
static void note_stranger(Net *net, Strangers *strangers, const Layer *layer) {
  Arena *arena = &net->graph->arena;
  const bool known_type = layer_node_create(net, &(Layer){.type = layer->type, "opset9999"});
  const char *type =
      known_type ? arena_printf(arena, "%s of %s", layer->type, layer->version) : layer->type;
  int *known = table_slot(arena, &strangers->known, type, strlen(type));
  if (*known < 0) {
    *known = strangers->count;
    *ARENA_PUSH(arena, strangers->items, strangers->count) = (Stranger){type, layer};
  }
  strangers->items[*known].count++;
}

/* A long list leaves out where they are, so that it fits the message. */
[[noreturn]] static void refuse_strangers(Net *net, const Strangers *strangers) {
  enum { MOST_LOCATED = 24 };
  Text list = {&net->graph->arena};
  for (int i = 0; i < strangers->count; i++) {
    const Stranger *stranger = &strangers->items[i];
    text_printf(&list, "%s%.80s", i ? ", " : "", stranger->type);
    if (strangers->count > MOST_LOCATED) continue;
    if (stranger->count == 1)
      text_printf(&list, " (line %d)", stranger->first->line);
    else
      text_printf(&list, " (%d, from line %d)", stranger->count, stranger->first->line);
  }
  net->culprit = strangers->items[0].first;
  NET_REFUSE(net,
             "graphrun computes only elementwise, shape and reduction layers, and the model has "
             "these others: %s",
             list.data);
}

/* ---- The graph ------------------------------------------------------------------------------- */

static void match_live_layers(Import *import) {
  Net *net = import->net;
  Strangers strangers = {};
  import->layers = ARENA_NEW(&net->graph->arena, Layer *, net->layer_count);
  import->nodes = ARENA_NEW(&net->graph->arena, LayerNode *, net->layer_count);
  for (int i = 0; i < net->layer_count; i++) {
    Layer *layer = net->layers[i];
    if (!layer->live) continue;
    layer->definition = import->count++;
    import->layers[layer->definition] = layer;
    if (layer_is(layer, "Parameter")) continue;
    if (!(import->nodes[layer->definition] = layer_node_create(net, layer)))
      note_stranger(net, &strangers, layer);
  }
  if (strangers.count) refuse_strangers(net, &strangers);
}

/* `node` is null for a Parameter. */
static void add_layer(Import *import, const Layer *layer, LayerNode *node) {
  Net *net = import->net;
  net->culprit = layer;
  if (node) layer_node_complete(node, &import->weights);
  if (!node)
    boundary_add_input(&import->boundary, layer);
  else if (layer_is(layer, "Result"))
    boundary_add_output(&import->boundary, layer, &node->recipe);
  else
    net_pass_on(net, graph_add_recipe(net->graph, GRAPHRUN_NODE,
                                      *layer->name ? layer->name : layer->type, &node->recipe,
                                      layer->line, net->graph->arena.error));
}

static void import_net(void *context) {
  Import *import = context;
  net_connect(import->net);
  mark_live_layers(import->net);
  match_live_layers(import);
  for (int i = 0; i < import->count; i++) add_layer(import, import->layers[i], import->nodes[i]);
  for (int i = 0; i < import->count; i++)
    if (!import->nodes[i] || layer_is(import->layers[i], "Result"))
      boundary_add_aliases(&import->boundary, import->layers[i]);
}

bool net_import(Net *net, Error *error) {
  Import import = {net, {net}, {net}};
  const bool imported = net_try(net, error, import_net, &import);
  input_file_close(import.weights.file);
  return imported;
}
