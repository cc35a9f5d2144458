/* Builds a graph, plans it once, and runs it on this program's own arrays, frame after frame.
 *
 * Against an installed library:  cc main.c -lgraphrun */
#include <stdio.h>
#include <stdlib.h>

#include <graphrun.h>

enum { ROWS = 3, COLS = 4, FRAMES = 2 };

static graphrun_error error;

static void check(graphrun_status status) {
  if (status == GRAPHRUN_OK) return;
  fprintf(stderr, "%s\n", error.message);
  exit(EXIT_FAILURE);
}

/* graphrun_graph_load would read the same elements from a file. */
static graphrun_graph *build_graph(void) {
  const graphrun_element counts = {.name = "counts"}, gain = {.name = "gain"},
                         dark = {.name = "dark", .value = "100"},
                         signal = {.name = "signal", .expr = "(float32(counts) - dark) * gain"},
                         peak = {.name = "peak", .expr = "max(signal)"};
  graphrun_graph *graph;
  check(graphrun_graph_create("calibrate", &graph, &error));
  check(graphrun_graph_add(graph, GRAPHRUN_INPUT, &counts, &error));
  check(graphrun_graph_add(graph, GRAPHRUN_INPUT, &gain, &error));
  check(graphrun_graph_add(graph, GRAPHRUN_PARAM, &dark, &error));
  check(graphrun_graph_add(graph, GRAPHRUN_OUTPUT, &signal, &error));
  check(graphrun_graph_add(graph, GRAPHRUN_OUTPUT, &peak, &error));
  return graph;
}

static void capture(int frame, uint16_t counts[ROWS][COLS]) {
  for (int row = 0; row < ROWS; row++)
    for (int col = 0; col < COLS; col++)
      counts[row][col] = (uint16_t)(100 + 50 * frame + COLS * row + col);
}

int main(void) {
  uint16_t counts[ROWS][COLS];
  float gain[COLS] = {1, 0.5f, 2, 0.25f}, signal[ROWS][COLS], peak;

  /* In the order of the graph's inputs and outputs. `gain` is broadcast over the rows. */
  const int64_t frame_shape[] = {ROWS, COLS}, row_shape[] = {COLS};
  const graphrun_tensor inputs[] = {
      {.dtype = GRAPHRUN_UINT16, .rank = 2, .shape = frame_shape, .data = counts},
      {.dtype = GRAPHRUN_FLOAT32, .rank = 1, .shape = row_shape, .data = gain}};
  graphrun_tensor outputs[] = {
      {.dtype = GRAPHRUN_FLOAT32, .rank = 2, .shape = frame_shape, .data = signal},
      {.dtype = GRAPHRUN_FLOAT32, .rank = 0, .data = &peak}};

  graphrun_graph *graph = build_graph();
  graphrun_plan *plan;
  check(graphrun_plan_create(graph, inputs, NULL, &plan, &error));
  for (int frame = 0; frame < FRAMES; frame++) {
    capture(frame, counts);
    check(graphrun_run(plan, inputs, outputs, NULL, &error));
    printf("frame %d: last pixel %g, peak %g\n", frame, signal[ROWS - 1][COLS - 1], peak);
  }
  graphrun_plan_free(plan);
  graphrun_graph_free(graph);
  return EXIT_SUCCESS;
}
