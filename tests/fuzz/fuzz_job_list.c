/* Lists of jobs, and the records of finished ones. */
#include <stdlib.h>
#include <string.h>

#include "batch/job_list.h"
#include "batch/records.h"
#include "tests/fuzz/exercise.h"

static const char model[] = "<graph><input name='x' shape='n'/><param name='gain'/>"
                            "<output name='y' expr='gain * x'/></graph>";

static void check_rows(const Rows *rows) {
  Word *cells = calloc((size_t)rows->width, sizeof *cells);
  for (int row = 0; row < rows->count; row++) {
    rows_get(rows, row, cells);
    require(cells[rows->width - 1].length > 0, "every job has an id");
  }
  free(cells);
}

static void read_list(const char *path) {
  const graphrun_batch batch = {.outputs = (const char *[]){"{scene}.npy"}, .list = path};
  Graph *graph;
  Jobs jobs;
  Error error;
  require(graphrun_graph_parse(model, strlen(model), &graph, nullptr) == GRAPHRUN_OK &&
              jobs_prepare(&jobs, graph, &batch, &(graphrun_options){}, &error),
          "a batch");
  if (job_list_read(&jobs, path, &error)) check_rows(&jobs.rows);
  jobs_free(&jobs);
  graphrun_graph_free(graph);
}

static void ignore_stamp(void *, uint64_t) {}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *line = text_of(data, size);
  Record record;
  if (record_parse(line, &record))
    record_visit_outputs(&record, ignore_stamp, nullptr);
  else
    read_list(save("jobs.csv", data, size));
  free(line);
  return 0;
}
