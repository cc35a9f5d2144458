/* Matches a layer with its type, and reads what the type's lists of names ask for. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/openvino/element_type.h"
#include "formats/openvino/layer_type.h"

static const struct {
  const LayerType *types;
  Operand (*lower)(LayerCall *c);
} groups[] = {{elementwise_layers, lower_elementwise_layer},
              {shape_layers, type_formula},
              {indexing_layers},
              {reduction_layers, lower_reduction_layer}};

/* 0 for an extension's own set. */
static long opset_of(const Layer *layer) {
  static const char prefix[] = "opset";
  if (strncmp(layer->version, prefix, strlen(prefix)) != 0) return 0;
  return strtol(layer->version + strlen(prefix), nullptr, 10);
}

LayerNode *layer_node_create(Net *net, const Layer *layer) {
  const long opset = opset_of(layer);
  for (int i = 0; i < COUNT_OF(groups); i++)
    for (const LayerType *type = groups[i].types; type->name; type++)
      if (layer_is(layer, type->name) && opset >= type->first_opset) {
        const LayerNode node = {.layer = layer, type, type->lower ? type->lower : groups[i].lower};
        return arena_copy(&net->graph->arena, &node, sizeof node);
      }
  return nullptr;
}

static bool ends_with(const char *text, const char *end) {
  return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static void add_local(Net *net, LayerNode *node, const char *name, Operand value) {
  *ARENA_PUSH(&net->graph->arena, node->locals, node->local_count) = (Local){name, value};
}

static Operand parse_number(Net *net, const char *name, const char *text) {
  const bool is_true = strcasecmp(text, "true") == 0;
  Number number = number_bool(is_true);
  if (!is_true && strcasecmp(text, "false") != 0 && !number_parse(text, &number))
    NET_REFUSE(net, "%s '%.80s' is not a number, true or false", name, text);
  return operand_of_number(number);
}

static Operand parse_mask(Net *net, const char *name, const char *text) {
  Arena *arena = &net->graph->arena;
  const Expression *list = expression_of_list(arena, text);
  Operand *items = ARENA_NEW(arena, Operand, list->count);
  for (int i = 0; i < list->count; i++) {
    if (list->terms[i].number.kind != KIND_SIGNED)
      NET_REFUSE(net, "%s '%.80s' is not a list of zeros and ones", name, text);
    items[i] = operand_of_number(list->terms[i].number);
  }
  return (Operand){OPERAND_TUPLE, .items = items, .count = list->count};
}

static void read_choice(Net *net, LayerNode *node, const char *name, const char *words) {
  const char *given = layer_attribute(node->layer, name);
  bool found = false;
  for (char *rest = arena_string(&net->graph->arena, words), *word; (word = strsep(&rest, "|"));) {
    const bool chosen = given ? strcasecmp(given, word) == 0 : !found;
    add_local(net, node, word, operand_of_number(number_bool(chosen)));
    found |= chosen;
  }
  if (!found) NET_REFUSE(net, "%s is '%.80s', but must be one of %s", name, given, words);
}

static Operand read_attribute(Net *net, const Layer *layer, const char *name,
                              const char *fallback) {
  const char *text = fallback && !layer_attribute(layer, name)
                         ? fallback
                         : layer_required_attribute(net, layer, name);
  if (ends_with(name, "_type"))
    return (Operand){OPERAND_DTYPE, .dtype = element_dtype_named(net, text)};
  return ends_with(name, "_mask") ? parse_mask(net, name, text) : parse_number(net, name, text);
}

static void read_attributes(Net *net, LayerNode *node) {
  char *rest = arena_string(&net->graph->arena, node->type->attributes);
  for (char *fallback; (fallback = strsep(&rest, " "));) {
    const char *name = strsep(&fallback, "=");
    if (fallback && strchr(fallback, '|'))
      read_choice(net, node, name, fallback);
    else
      add_local(net, node, name, read_attribute(net, node->layer, name, fallback));
  }
}

static void read_operands(Net *net, LayerNode *node) {
  const char *operands = node->type->operands;
  char *rest = arena_string(&net->graph->arena, operands);
  int required = 0;
  for (char *fallback; (fallback = strsep(&rest, " ")); node->operand_count++) {
    const char *name = strsep(&fallback, "=");
    required += !fallback;
    add_local(net, node, name,
              fallback && *fallback ? parse_number(net, name, fallback) : (Operand){OPERAND_NONE});
  }
  const int given = node->layer->input_count;
  if (given < required || (given > node->operand_count && !(operands && strchr(operands, '.'))))
    NET_REFUSE(net, "it has %d input%s, but takes (%s)", given, given == 1 ? "" : "s",
               operands ? operands : "");
}

/* Arithmetic on 4 bits would wrap where the unpacked numbers do not. */
static void check_is_unpacked(Net *net, const Layer *source) {
  const char *type = layer_is(source, "Const") ? layer_attribute(source, "element_type") : nullptr;
  if (type) element_dtype_named(net, type);
}

static void link_sources(Net *net, LayerNode *node) {
  Arena *arena = &net->graph->arena;
  const Layer *layer = node->layer;
  const bool converts = layer_is(layer, "Convert") || layer_is(layer, "ConvertLike");
  int *sources = ARENA_NEW(arena, int, layer->input_count);
  for (int i = 0; i < layer->input_count; i++) {
    if (i > 0 || !converts) check_is_unpacked(net, layer->inputs[i].layer);
    sources[i] = layer->inputs[i].layer->definition;
  }
  node->recipe = (Recipe){arena_printf(arena, "%s layer", layer->type), sources, layer->input_count,
                          layer_lower};
}

void layer_node_complete(LayerNode *node, Weights *weights) {
  Net *net = weights->net;
  const Layer *layer = node->layer;
  const int outputs = !layer_is(layer, "Result");
  if (!node->type->splits && layer->output_count != outputs)
    NET_REFUSE(net, "it has %d outputs, but must have %d", layer->output_count, outputs);
  read_operands(net, node);
  read_attributes(net, node);
  link_sources(net, node);
  if (!layer_is(layer, "Const")) return;
  const Constant constant = weights_read(weights, layer);
  node->constant = arena_copy(&net->graph->arena, &constant, sizeof constant);
}
