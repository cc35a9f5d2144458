#include "formats/openvino/boundary.h"

#include <string.h>
#include <strings.h>

#include "core/text.h"
#include "formats/openvino/element_type.h"

/* ---- Names ----------------------------------------------------------------------------------- */

typedef struct Names {
  const char **items;
  int count;
} Names;

/* Commas part the names, but for one after a backslash. */
static void split_names(Arena *arena, const char *text, Names *names) {
  for (char *to = arena_string(arena, text); text && *text; text += *text == ',') {
    const char *name = to;
    for (; *text && *text != ','; text++) {
      if (text[0] == '\\' && text[1] == ',') text++;
      *to++ = *text;
    }
    *to++ = '\0';
    if (*name) *ARENA_PUSH(arena, names->items, names->count) = name;
  }
}

/* Version 10 names a tensor after the layer that makes it. So do we, where it has no other name. */
static Names names_of(const Net *net, const Layer *layer) {
  Arena *arena = &net->graph->arena;
  const Layer *maker = layer->input_count ? layer->inputs[0].layer : layer;
  const int port = layer->input_count ? layer->inputs[0].port : 0;
  Names names = {};
  split_names(arena, layer->output_names, &names);
  if (!names.count) split_names(arena, maker->port_names[port], &names);
  if (net->version == 10 || !names.count)
    *ARENA_PUSH(arena, names.items, names.count) =
        maker->output_count > 1 ? arena_printf(arena, "%s.%d", maker->name, port) : maker->name;
  return names;
}

/* The first in string order, as OpenVINO shows it. One that is taken gets "#" and its position. */
static const char *choose_name(const Net *net, const Layer *layer, graphrun_kind kind) {
  Graph *graph = net->graph;
  const Names names = names_of(net, layer);
  const char *name = names.items[0];
  for (int i = 1; i < names.count; i++)
    if (strcmp(names.items[i], name) < 0) name = names.items[i];
  while (!*name || graph_find(graph, kind, name))
    name = arena_printf(&graph->arena, "%s#%d", name, graph->counts[kind]);
  return name;
}

void boundary_add_aliases(Boundary *boundary, const Layer *layer) {
  Graph *graph = boundary->net->graph;
  const Names names = names_of(boundary->net, layer);
  for (int i = 0; i < names.count; i++)
    graph_add_alias(graph, graph->definitions[layer->definition], names.items[i]);
}

/* ---- Inputs and outputs ---------------------------------------------------------------------- */

/* "3", "?", "-1", "1..8", "..8" or "2..". */
static SizeBounds parse_size(Net *net, const Term *term) {
  SizeBounds bounds = {0, MAX_ELEMENTS};
  const char *text = term->text ? term->text
                                : arena_string(&net->graph->arena,
                                               number_label(term->number, GRAPHRUN_FLOAT64).text);
  if (strcmp(text, "?") == 0 || strcmp(text, "-1") == 0) return bounds;
  const char *dots = strstr(text, "..");
  if (!dots) {
    const int64_t size = net_parse_count(net, "the size", text);
    return (SizeBounds){size, size};
  }
  if (dots > text)
    bounds.lowest = net_parse_count(
        net, "the bound", arena_substring(&net->graph->arena, text, (size_t)(dots - text)));
  if (dots[2] && strcmp(dots + 2, "-1") != 0)
    bounds.highest = net_parse_count(net, "the bound", dots + 2);
  if (bounds.lowest > bounds.highest) NET_REFUSE(net, "no size is within '%.80s'", text);
  return bounds;
}

typedef struct DeclaredShape {
  SizeBounds *bounds;
  Text sizes, shown; /* "d0, 3", and "d0 in 1..8, 3" */
} DeclaredShape;

static void declare_size(Boundary *boundary, DeclaredShape *shape, SizeBounds bounds) {
  const bool fixed = bounds.lowest == bounds.highest;
  const size_t start = shape->sizes.length;
  text_printf(&shape->sizes, "%s%s%lld", start ? ", " : "", fixed ? "" : "d",
              fixed ? (long long)bounds.lowest : boundary->dimension_count++);
  text_printf(&shape->shown, "%s", shape->sizes.data + start);
  if (fixed || (bounds.lowest == 0 && bounds.highest == MAX_ELEMENTS)) return;
  text_printf(&shape->shown, " in %lld..", (long long)bounds.lowest);
  if (bounds.highest < MAX_ELEMENTS) text_printf(&shape->shown, "%lld", (long long)bounds.highest);
}

/* All null if even the rank is dynamic. */
static DeclaredShape declare_shape(Boundary *boundary, const char *text) {
  Arena *arena = &boundary->net->graph->arena;
  if (list_length(text) > MAX_RANK) NET_REFUSE(boundary->net, "the limit is rank %d", MAX_RANK);
  const Expression *list = expression_of_list(arena, text);
  if (list->count == 1 && list->terms[0].text && strcmp(list->terms[0].text, "...") == 0)
    return (DeclaredShape){};
  DeclaredShape shape = {ARENA_NEW(arena, SizeBounds, list->count), {arena}, {arena}};
  text_printf(&shape.sizes, "%s", "");
  text_printf(&shape.shown, "%s", "");
  for (int axis = 0; axis < list->count; axis++) {
    shape.bounds[axis] = parse_size(boundary->net, &list->terms[axis]);
    declare_size(boundary, &shape, shape.bounds[axis]);
  }
  return shape;
}

void boundary_add_input(Boundary *boundary, const Layer *parameter) {
  Net *net = boundary->net;
  Graph *graph = net->graph;
  if (parameter->input_count != 0 || parameter->output_count != 1)
    NET_REFUSE(net, "it must have one output, and no input");
  const char *type = layer_required_attribute(net, parameter, "element_type");
  const bool any_type = strcasecmp(type, "dynamic") == 0 || strcasecmp(type, "undefined") == 0;
  const DeclaredShape shape =
      declare_shape(boundary, layer_required_attribute(net, parameter, "shape"));
  const graphrun_element text = {choose_name(net, parameter, GRAPHRUN_INPUT),
                                 any_type ? nullptr : dtype_name(element_dtype_named(net, type)),
                                 shape.sizes.data};
  net_pass_on(net, graph_add(graph, GRAPHRUN_INPUT, &text, parameter->line, graph->arena.error));
  Element *input = graph->definitions[parameter->definition];
  input->bounds = shape.bounds;
  input->text.shape = shape.shown.data;
}

void boundary_add_output(Boundary *boundary, const Layer *result, const Recipe *recipe) {
  Net *net = boundary->net;
  net_pass_on(net, graph_add_recipe(net->graph, GRAPHRUN_OUTPUT,
                                    choose_name(net, result, GRAPHRUN_OUTPUT), recipe, result->line,
                                    net->graph->arena.error));
}
