/* Prints the seconds of a warm 1,024-element sum through graphrun.h, and of the bare loop. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/timing.h"
#include "include/graphrun.h"

enum { COUNT = 1024 };

static const double seconds_per_timing = 0.3;

static alignas(64) float a[COUNT], b[COUNT], library_total[COUNT], loop_total[COUNT];
static const int64_t shape[] = {COUNT};
static const graphrun_tensor inputs[] = {
    {.dtype = GRAPHRUN_FLOAT32, .rank = 1, .shape = shape, .data = a},
    {.dtype = GRAPHRUN_FLOAT32, .rank = 1, .shape = shape, .data = b}};
static graphrun_tensor output = {
    .dtype = GRAPHRUN_FLOAT32, .rank = 1, .shape = shape, .data = library_total};
static graphrun_error error;

static bool call_library(void *plan) {
  return graphrun_run(plan, inputs, &output, nullptr, &error) == GRAPHRUN_OK;
}

static bool call_loop(void *) {
  for (int i = 0; i < COUNT; i++) loop_total[i] = a[i] + b[i];
  return true;
}

static bool totals_agree(void) {
  for (int i = 0; i < COUNT; i++)
    if (library_total[i] != loop_total[i]) {
      snprintf(error.message, sizeof error.message, "the sums differ at element %d", i);
      return false;
    }
  return true;
}

int main(void) {
  for (int i = 0; i < COUNT; i++) {
    a[i] = (float)i;
    b[i] = 1 / (a[i] + 1);
  }
  graphrun_graph *graph = nullptr;
  graphrun_plan *plan = nullptr;
  double library_seconds, loop_seconds;
  const bool timed = graphrun_graph_create("add", &graph, &error) == GRAPHRUN_OK &&
                     graphrun_graph_add_statements(graph, "a + b", &error) == GRAPHRUN_OK &&
                     graphrun_plan_create(graph, inputs, nullptr, &plan, &error) == GRAPHRUN_OK &&
                     median_seconds(call_library, plan, seconds_per_timing, &library_seconds) &&
                     median_seconds(call_loop, nullptr, seconds_per_timing, &loop_seconds) &&
                     totals_agree();
  if (timed)
    printf("%g %g\n", library_seconds, loop_seconds);
  else
    fprintf(stderr, "%s\n", error.message);
  graphrun_plan_free(plan);
  graphrun_graph_free(graph);
  return timed ? EXIT_SUCCESS : EXIT_FAILURE;
}
