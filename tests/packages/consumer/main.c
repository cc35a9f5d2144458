/* consumer GRAPH BACKEND FILE: runs a graph that has one output, and writes that to the file. */
#include <stdio.h>

#include <graphrun.h>

int main(int argc, char **argv) {
  if (argc != 4) return 2;
  const graphrun_options options = {.backends = argv[2]};
  graphrun_tensor output = {.file = argv[3]};
  graphrun_graph *graph = NULL;
  graphrun_plan *plan = NULL;
  graphrun_error error;
  const bool failed = graphrun_graph_load(argv[1], &graph, &error) ||
                      graphrun_plan_create(graph, NULL, &options, &plan, &error) ||
                      graphrun_run(plan, NULL, &output, NULL, &error);
  if (failed) fprintf(stderr, "%s\n", error.message);
  graphrun_plan_free(plan);
  graphrun_graph_free(graph);
  return failed;
}
