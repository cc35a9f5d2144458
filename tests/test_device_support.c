#include "tests/test_device.h"

static void note_stage(void *context, const graphrun_stage *stage) {
  Trial *trial = context;
  if (trial->stage_count++ >= MOST_SHOWN) return;
  graphrun_stage *kept = &trial->stages[trial->stage_count - 1];
  *kept = *stage;
  kept->reason = test_printf("%s", stage->reason);
}

static graphrun_tensor vector_of(const int64_t *count) {
  return (graphrun_tensor){.dtype = GRAPHRUN_FLOAT32, .rank = 1, .shape = count};
}

graphrun_status trial_plan(Trial *trial) {
  const char *xml =
      test_printf("<graph><input name='x'/><input name='table'/>%s</graph>", trial->elements);
  graphrun_error *error = &trial->error;
  trial->output = trial->inputs[0] = vector_of(&trial->count);
  trial->inputs[1] = vector_of(&trial->table_count);
  cr_assert(!graphrun_graph_parse(xml, strlen(xml), &trial->graph, error), "%s", error->message);
  cr_assert(
      !graphrun_plan_create(trial->graph, trial->inputs, &trial->options, &trial->plan, error),
      "%s", error->message);
  return graphrun_plan_stages(trial->plan, trial->inputs, nullptr, note_stage, trial, error);
}

graphrun_status trial_run(Trial *trial) {
  float *x = trial->inputs[0].data = test_alloc((size_t)trial->count * sizeof *x);
  float *table = trial->inputs[1].data = test_alloc((size_t)trial->table_count * sizeof *table + 1);
  trial->output.data = test_alloc((size_t)trial->count * sizeof *x);
  for (int64_t i = 0; i < trial->count; i++) x[i] = (float)(i % 1000);
  for (int64_t i = 0; i < trial->table_count; i++) table[i] = (float)-i;
  return graphrun_run(trial->plan, trial->inputs, &trial->output, nullptr, &trial->error);
}

void trial_expect(const Trial *trial, float (*formula)(float x)) {
  const float *x = trial->inputs[0].data, *y = trial->output.data;
  int64_t i = 0;
  while (i < trial->count && y[i] == formula(x[i])) i++;
  cr_assert_eq(i, trial->count, "element %lld is wrong", (long long)i);
}

const char *trial_backends(const Trial *trial) {
  const char *list = "";
  for (int i = 0; i < min64(trial->stage_count, MOST_SHOWN); i++)
    list = test_printf("%s%s%s", list, i ? " " : "", trial->stages[i].backend);
  return list;
}

void trial_free(Trial *trial) {
  graphrun_plan_free(trial->plan);
  graphrun_graph_free(trial->graph);
}
