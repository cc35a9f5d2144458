/* What graphrun.h promises of a run, beyond its values. */
#include <fenv.h>
#include <malloc.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "include/graphrun.h"
#include "tests/support.h"

static graphrun_error error;

#define assert_ok(call) cr_assert_eq(call, GRAPHRUN_OK, "%s", error.message)

static graphrun_tensor floats(float *data, const int64_t *count) {
  return (graphrun_tensor){.dtype = GRAPHRUN_FLOAT32, .rank = 1, .shape = count, .data = data};
}

typedef struct Job {
  graphrun_graph *graph;
  graphrun_plan *plan;
} Job;

static Job plan_job(const char *statements, const graphrun_tensor *inputs,
                    graphrun_options options) {
  Job job;
  assert_ok(graphrun_graph_create("test", &job.graph, &error));
  assert_ok(graphrun_graph_add_statements(job.graph, statements, &error));
  assert_ok(graphrun_plan_create(job.graph, inputs, &options, &job.plan, &error));
  return job;
}

static void free_job(Job job) {
  graphrun_plan_free(job.plan);
  graphrun_graph_free(job.graph);
}

static float *ramp(int64_t count) {
  float *data = test_alloc((size_t)count * sizeof *data);
  for (int64_t i = 0; i < count; i++) data[i] = (float)(i % 1000);
  return data;
}

Test(library, the_callers_rounding_mode_neither_matters_nor_changes) {
  const int64_t count = 1 << 20;
  float *result = ramp(count);
  graphrun_tensor input = floats(ramp(count), &count), output = floats(result, &count);
  fesetround(FE_UPWARD);
  const Job job = plan_job("x / 3 + 0.1", &input, (graphrun_options){.threads = 3});
  assert_ok(graphrun_run(job.plan, &input, &output, nullptr, &error));
  cr_assert_eq(fegetround(), FE_UPWARD);
  fesetround(FE_TONEAREST);
  for (int64_t i = 0; i < count; i += 997) cr_assert_eq(result[i], (float)(i % 1000) / 3 + 0.1F);
  free_job(job);
}

Test(library, a_warm_run_keeps_no_more_memory) {
  const int64_t count = 1 << 18;
  graphrun_tensor input = floats(ramp(count), &count), output = floats(ramp(count), &count);
  const Job job = plan_job("x - mean(x)", &input, (graphrun_options){.threads = 1});
  assert_ok(graphrun_run(job.plan, &input, &output, nullptr, &error));
  const size_t before = mallinfo2().uordblks;
  graphrun_status status = GRAPHRUN_OK;
  for (int i = 0; i < 20 && !status; i++)
    status = graphrun_run(job.plan, &input, &output, nullptr, &error);
  const size_t after = mallinfo2().uordblks;
  assert_ok(status);
  cr_assert_eq(after, before);
  free_job(job);
}

/* Floats that end where a page that cannot be touched begins. */
static float *before_guard_page(int64_t count) {
  const size_t page = (size_t)getpagesize(), room = 16 * page;
  char *start =
      mmap(nullptr, room + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  cr_assert(start != MAP_FAILED && mprotect(start + room, page, PROT_NONE) == 0);
  return memcpy((float *)(start + room) - count, ramp(count), (size_t)count * sizeof(float));
}

Test(library, nothing_is_touched_past_the_end_of_a_buffer) {
  static const char *const graphs[] = {
      "x[::2] + x[::2]", "x[::-2] * 0 + 2 * x[::2]",
      "reshape(reshape(x, (-1, 1))[::2] * float32([2, 0]), -1)[::2]"};
  for (int graph = 0; graph < 3; graph++)
    for (int64_t count = 1; count < 1000; count += 21) {
      const int64_t half = (count + 1) / 2;
      float *result = before_guard_page(half);
      graphrun_tensor input = floats(before_guard_page(count), &count),
                      output = floats(result, &half);
      const Job job = plan_job(graphs[graph], &input, (graphrun_options){});
      assert_ok(graphrun_run(job.plan, &input, &output, nullptr, &error));
      cr_assert_eq(result[half - 1], (float)(4 * (half - 1)));
      free_job(job);
    }
}

static bool cancel_at_once(void *context, double done) {
  *(double *)context = done;
  return false;
}

Test(library, a_monitor_sees_progress_and_cancels) {
  double done = -1, total;
  graphrun_tensor output = {.dtype = GRAPHRUN_FLOAT64, .data = &total};
  const Job job = plan_job("sum(sin(arange(2 ** 34) * 1e-9))", nullptr, (graphrun_options){});
  cr_assert_eq(
      graphrun_run(job.plan, nullptr, &output, &(graphrun_monitor){cancel_at_once, &done}, &error),
      GRAPHRUN_CANCELLED);
  cr_assert(done > 0 && done < 0.5);
  free_job(job);
}

typedef struct Caller {
  const graphrun_plan *plan;
  float *input, *result;
  int64_t count, stride;
  int wrong;
} Caller;

static void *call_repeatedly(void *context) {
  Caller *caller = context;
  graphrun_tensor input = floats(caller->input, &caller->count),
                  output = floats(caller->result, &caller->count);
  input.strides = &caller->stride;
  const int64_t last = caller->count - 1, step = caller->stride / (int64_t)sizeof(float);
  for (int i = 0; i < 50; i++)
    caller->wrong += graphrun_run(caller->plan, &input, &output, nullptr, nullptr) != GRAPHRUN_OK ||
                     caller->result[last] != caller->input[last * step] - 999 + (float)(step == 2);
  return nullptr;
}

Test(library, threads_share_a_plan_whatever_their_strides) {
  enum { CALLERS = 6 };
  const int64_t count = 50000;
  const graphrun_tensor input = floats(nullptr, &count);
  const Job job = plan_job("x - max(x)", &input, (graphrun_options){});
  Caller callers[CALLERS];
  pthread_t threads[CALLERS];
  for (int i = 0; i < CALLERS; i++) {
    callers[i] = (Caller){job.plan, ramp(3 * count), ramp(count), count,
                          (1 + i % 3) * (int64_t)sizeof(float)};
    cr_assert_eq(pthread_create(&threads[i], nullptr, call_repeatedly, &callers[i]), 0);
  }
  for (int i = 0; i < CALLERS; i++) {
    pthread_join(threads[i], nullptr);
    cr_assert_eq(callers[i].wrong, 0);
  }
  free_job(job);
}

Test(library, a_tensor_that_is_not_as_planned_is_refused) {
  const int64_t four = 4, five = 5;
  const graphrun_tensor input = floats(ramp(four), &four);
  graphrun_tensor longer = floats(ramp(five), &five), absent = floats(nullptr, &four);
  const Job job = plan_job("y = x + 1", &input, (graphrun_options){});
  cr_assert_eq(graphrun_run(job.plan, &input, &longer, nullptr, &error), GRAPHRUN_ERROR_USAGE);
  cr_assert_str_eq(error.message, "output 'y': it is float32 (5,), but must be float32 (4,)");
  cr_assert_eq(graphrun_run(job.plan, &input, &absent, nullptr, &error), GRAPHRUN_ERROR_USAGE);
  assert_contains(error.message, "NULL");
  cr_assert_eq(graphrun_run(job.plan, nullptr, &absent, nullptr, &error), GRAPHRUN_ERROR_USAGE);
  assert_contains(error.message, "input 'x': it has no data");
  free_job(job);
}
