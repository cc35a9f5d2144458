/* Statements, over inputs of many types and shapes. */
#include <stdlib.h>
#include <string.h>

#include "core/arithmetic.h"
#include "tests/fuzz/exercise.h"

static const graphrun_element inputs[] = {
    {"B", "bool", "4, 6"},
    {"C", "complex64", "4, 6"},
    {"D", "float64", "2, 4, 6"},
    {"E", "int16", "0, 6"},
    {"F", "float32", "4, 6"},
    {"H", "float16", "6"},
    {"I", "int32", "4, 1"},
    {"L", "int64", "6"},
    {"N", "int8", "4, 6", .nodata = "1"},
    {"Q", "uint64", ""},
    {"U", "uint8", "4, 6"},
    {"V", "float32", "4, 6", .valid = "1:, :-1"},
    {"W", "bfloat16", "700"},
    {"Y", "uint16", "70, 33"},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *statements = text_of(data, size);
  graphrun_graph *graph;
  graphrun_error error;
  require(graphrun_graph_create(nullptr, &graph, nullptr) == GRAPHRUN_OK, "an empty graph");
  for (int i = 0; i < COUNT_OF(inputs); i++)
    if (strstr(statements, inputs[i].name))
      require(graphrun_graph_add(graph, GRAPHRUN_INPUT, &inputs[i], nullptr) == GRAPHRUN_OK,
              "inputs");
  if (succeeded(graphrun_graph_add_statements(graph, statements, &error), &error))
    exercise_graph(graph);
  else
    graphrun_graph_free(graph);
  free(statements);
  return 0;
}
