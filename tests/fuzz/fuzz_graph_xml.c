/* Graph files. */
#include "tests/fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  graphrun_graph *graph;
  graphrun_error error;
  if (succeeded(graphrun_graph_parse((const char *)data, size, &graph, &error), &error))
    exercise_graph(graph);
  return 0;
}
