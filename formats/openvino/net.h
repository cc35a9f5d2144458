/* An OpenVINO IR file as it is written: layers, and the edges between their ports. */
#pragma once

#include "formats/xml.h"
#include "graph/graph.h"

typedef struct Layer Layer;

/* Where an edge starts. */
typedef struct Origin {
  Layer *layer;
  int port; /* its position among the layer's outputs */
} Origin;

struct Layer {
  const char *name, *type, *version;
  const char *output_names; /* of a Result, or null */
  int line;
  graphrun_setting *attributes;
  int attribute_count;
  Origin *inputs; /* without a layer if no edge ends there */
  int input_count;
  const char **port_names; /* for each output: its tensor's names as written, or null */
  int output_count;

  bool live;
  int definition; /* in the graph */
};

typedef struct Edge Edge;

/* Start with `{graph}`. Everything is kept in the graph's arena, and fails through it. */
typedef struct Net {
  Graph *graph;
  int version;
  Layer **layers; /* in the order of the file */
  int layer_count;
  Edge *edges;
  int edge_count;
  Table layer_numbers, port_positions;

  int place, place_depth; /* the innermost open element that matters */
  int64_t layer_id;       /* of the last layer */
  const Layer *culprit;   /* to blame for a failure; if null, `line` is */
  int line;
} Net;

#define NET_REFUSE(net, ...) arena_fail(&(net)->graph->arena, GRAPHRUN_ERROR_GRAPH, __VA_ARGS__)

/* Takes each element of the file in turn, from the root on. */
bool net_read_element(Net *net, const XmlElement *element, Error *error);
/* Gives every input its origin, once the file has ended. */
void net_connect(Net *net);

/* Calls `work`, and puts the file, the line and the layer before the message of a failure. */
bool net_try(Net *net, Error *error, void (*work)(void *context), void *context);
/* Fails unless `done`, with a message that already says where. */
void net_pass_on(Net *net, bool done);

/* Types match in any letter case. */
bool layer_is(const Layer *layer, const char *type);
/* An attribute of the layer's <data>, or null. */
const char *layer_attribute(const Layer *layer, const char *name);
/* Refuses a layer without it. */
const char *layer_required_attribute(Net *net, const Layer *layer, const char *name);
/* Reads a number from 0 to MAX_ELEMENTS. */
int64_t net_parse_count(Net *net, const char *what, const char *text);
