/* Graph files: XML in, a Graph out. */
#pragma once

#include "graph/graph.h"

/* Both give a graph to free with graph_free, or null. */
Graph *graph_file_load(const char *path, Error *error);
Graph *graph_file_parse(const char *xml, size_t size, Error *error);
