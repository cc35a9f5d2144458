/* OpenVINO IR: model.xml, a zero byte, and model.bin. */
#include <string.h>

#include "tests/fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const size_t text_size = strnlen((const char *)data, size), rest = text_size + (text_size < size);
  graphrun_graph *graph;
  graphrun_error error;
  save("model.bin", data + rest, size - rest);
  if (succeeded(graphrun_graph_load(save("model.xml", data, text_size), &graph, &error), &error))
    exercise_graph(graph);
  return 0;
}
