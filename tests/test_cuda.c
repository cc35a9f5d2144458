/* The CUDA backend against the doubles in tests/cuda/, which abort on any misuse. */
#include <dlfcn.h>
#include <pthread.h>
#include <sys/stat.h>

#include "include/graphrun.h"
#include "tests/cuda/double.h"
#include "tests/test_cli.h"

#define DRIVER_FOLDER CUDA_DOUBLES "/cuda"
#define NVRTC_FOLDER CUDA_DOUBLES "/nvrtc"
#define RUN_ON_CUDA "model.xml --backend cuda -o total=total.npy"

static void *driver;
static const Counts *counts;

/* The library asks for them by name, and gets what is loaded already. */
static void enter(void) {
#ifndef GRAPHRUN_CUDA
  cr_skip_test("the CUDA backend is not built");
#endif
  cli_enter();
  setenv("GRAPHRUN_CACHE_DIR", "cache", 1);
  setenv("LD_LIBRARY_PATH", DRIVER_FOLDER ":" NVRTC_FOLDER, 1);
  driver = dlopen(DRIVER_FOLDER "/libcuda.so.1", RTLD_NOW);
  cr_assert(driver && dlopen(NVRTC_FOLDER "/libnvrtc.so.13", RTLD_NOW), "%s", dlerror());
  counts = dlsym(driver, "cuda_double_counts");
}

TestSuite(cuda, .init = enter, .fini = scratch_leave);

/* ---- The command ----------------------------------------------------------------------------- */

static void assert_total_is_right(void) {
  const float *total = read_npy("total.npy", "<f4", "(2, 3)", sizeof cli_a);
  for (int i = 0; i < 6; i++) cr_assert_eq(total[i], 2 * cli_a[i] + cli_b[i]);
}

/* A run that names cuda says why it cannot have it, and one that names nothing does without. */
static void assert_refused(const char *reason) {
  assert_contains(cli_refusal(1, RUN_ON_CUDA), reason);
  cr_assert_not(file_exists("total.npy"));
  cli_text("model.xml -o total=total.npy");
  assert_total_is_right();
  remove("total.npy");
}

Test(cuda, devices_lists_every_card) {
  setenv("CUDA_DOUBLE_DEVICES", "80 90", 1);
  json_t *cuda = json_at(cli_json("devices"), "backends/0");
  assert_json(cuda, "present", "true");
  assert_json(cuda, "devices/1/name", "'Double sm_90'");
  assert_json(cuda, "devices/1/bytes", "1073741824");
  assert_contains(cli_text("devices"), "device 0: Double sm_80, 1 GiB, at 0000:a0:00.0\n");
}

Test(cuda, a_plan_names_the_cards_of_each_stage) {
  setenv("CUDA_DOUBLE_DEVICES", "80 90 80", 1);
  assert_contains(cli_text("plan " RUN_ON_CUDA), "; on 2 x Double sm_80");
}

Test(cuda, sycl_points_to_opencl) {
  assert_contains(cli_refusal(2, "model.xml --backend sycl"), "reached through opencl");
}

Test(cuda, a_missing_driver_is_explained) {
  mkdir("broken", S_IRWXU);
  write_text("broken/libcuda.so.1", "");
  setenv("LD_LIBRARY_PATH", "broken", 1);
  assert_refused("no driver: ");
  assert_contains(cli_text("devices"), "cuda     absent   no driver: ");
}

Test(cuda, a_driver_without_devices_is_explained) {
  setenv("CUDA_DOUBLE_DEVICES", "", 1);
  assert_refused("no device");
}

Test(cuda, a_compiler_that_is_newer_than_the_driver_is_not_used) {
  setenv("CUDA_DOUBLE_VERSION", "10020", 1);
  assert_refused("no NVRTC: the driver is for CUDA 10");
}

Test(cuda, a_card_that_is_older_than_the_compiler_is_explained) {
  setenv("CUDA_DOUBLE_DEVICES", "61", 1);
  assert_refused("Double sm_61 is too old for this NVRTC");
  setenv("CUDA_DOUBLE_DEVICES", "61 80", 1);
  assert_contains(cli_text("devices"), "0000:a0:00.0, is too old");
  cli_text(RUN_ON_CUDA);
  assert_total_is_right();
}

Test(cuda, a_card_runs_the_cubin_of_an_earlier_minor_version) {
  setenv("CUDA_DOUBLE_DEVICES", "89", 1);
  cli_text(RUN_ON_CUDA);
  assert_total_is_right();
}

Test(cuda, a_failed_build_quotes_the_log_and_a_cached_kernel_needs_none) {
  setenv("NVRTC_DOUBLE_BREAK", "1", 1);
  const Outcome outcome = cli_run(RUN_ON_CUDA);
  cr_assert_eq(outcome.status, 1);
  assert_contains(outcome.err, "broken_on_purpose");
  unsetenv("NVRTC_DOUBLE_BREAK");
  cli_text(RUN_ON_CUDA);
  setenv("NVRTC_DOUBLE_BREAK", "1", 1);
  cli_text(RUN_ON_CUDA);
  assert_total_is_right();
}

Test(cuda, exhausted_memory_is_explained) {
  setenv("CUDA_DOUBLE_MEMORY", "16", 1);
  assert_refused("out of device memory");
}

Test(cuda, any_call_may_fail) {
  static const char *const functions[] = {"cuInit",
                                          "cuDeviceGetCount",
                                          "cuDeviceGetAttribute",
                                          "cuDevicePrimaryCtxRetain",
                                          "cuCtxPushCurrent_v2",
                                          "cuModuleLoadData",
                                          "cuModuleGetFunction",
                                          "cuStreamCreate",
                                          "cuMemAlloc_v2",
                                          "cuMemHostAlloc",
                                          "cuMemcpyHtoDAsync_v2",
                                          "cuLaunchKernel",
                                          "cuMemcpyDtoHAsync_v2",
                                          "cuStreamSynchronize"};
  for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
    setenv("GRAPHRUN_CACHE_DIR", functions[i], 1);
    setenv("CUDA_DOUBLE_FAIL", test_printf("%s 1", functions[i]), 1);
    assert_refused("the double failed");
  }
}

Test(cuda, tensors_larger_than_the_cards_stream_through_them) {
  static const char job[] = "--random -q large.xml";
  write_text("large.xml", "<graph><input name='a' dtype='float32' shape='3000, 2000'/>"
                          "<output name='b' expr='sqrt(a) / (a[0] + 1)'/></graph>");
  setenv("CUDA_DOUBLE_DEVICES", "80 80", 1);
  setenv("CUDA_DOUBLE_MEMORY", "16000000", 1);
  cli_text(test_printf("%s --backend cuda -o b=cuda.npy --trace trace.json", job));
  cli_text(test_printf("%s --backend cpu -o b=cpu.npy", job));
  const size_t bytes = sizeof(float) * 3000 * 2000;
  cr_assert(memcmp(read_npy("cuda.npy", "<f4", "(3000, 2000)", bytes),
                   read_npy("cpu.npy", "<f4", "(3000, 2000)", bytes), bytes) == 0);
  assert_contains(read_file("trace.json", nullptr), "cuda:1 queue");
}

/* ---- The library ----------------------------------------------------------------------------- */

enum { COUNT = 3000, THREADS = 6 };

typedef struct Job {
  graphrun_graph *graph;
  graphrun_plan *plan;
} Job;

static graphrun_tensor on_host(float *data) {
  static const int64_t shape[] = {COUNT};
  return (graphrun_tensor){.dtype = GRAPHRUN_FLOAT32, .rank = 1, .shape = shape, .data = data};
}

static graphrun_tensor on_device(int device) {
  graphrun_tensor tensor = on_host(nullptr);
  tensor.on_cuda = true, tensor.cuda_device = device;
  cr_assert_eq(
      graphrun_cuda_allocate(device, COUNT * sizeof(float), nullptr, &tensor.data, nullptr), 0);
  return tensor;
}

static Job plan_of(const char *expression, const char *backends) {
  Job job;
  const graphrun_tensor input = on_host(nullptr);
  const graphrun_options options = {.backends = backends};
  cr_assert_eq(graphrun_graph_create("job", &job.graph, nullptr), 0);
  cr_assert_eq(graphrun_graph_add_statements(job.graph, expression, nullptr), 0);
  cr_assert_eq(graphrun_plan_create(job.graph, &input, &options, &job.plan, nullptr), 0);
  return job;
}

static void job_free(Job job) {
  graphrun_plan_free(job.plan);
  graphrun_graph_free(job.graph);
}

static void run(Job job, graphrun_tensor input, graphrun_tensor output) {
  graphrun_error error;
  cr_assert_eq(graphrun_run(job.plan, &input, &output, nullptr, &error), 0, "%s", error.message);
}

static float *ramp(void) {
  float *values = test_alloc(COUNT * sizeof *values);
  for (int i = 0; i < COUNT; i++) values[i] = (float)i;
  return values;
}

Test(cuda, a_warm_run_on_the_device_is_one_launch) {
  setenv("CUDA_DOUBLE_DEVICES", "80 90", 1);
  const Job job = plan_of("x + x", nullptr);
  const graphrun_tensor resident = on_device(1);
  float *values = ramp();
  run(job, on_host(values), resident);
  run(job, resident, resident);
  Counts expected = *counts;
  expected.launches++;
  run(job, resident, resident);
  cr_assert(memcmp(&expected, counts, sizeof expected) == 0, "it allocated, copied or waited");
  run(job, resident, on_host(values));
  for (int i = 0; i < COUNT; i++) cr_assert_eq(values[i], 16 * i);

  run(job, resident, resident); /* still in the stream while all that it uses is freed */
  job_free(job);
  graphrun_cuda_free(1, resident.data);
}

Test(cuda, a_repeated_run_notices_where_its_buffers_are) {
  setenv("CUDA_DOUBLE_DEVICES", "80 80", 1);
  const Job job = plan_of("x + x", nullptr);
  float *values = ramp(), *doubled = ramp();
  graphrun_tensor input = on_device(0), output = on_device(0);
  run(job, on_host(values), input);
  run(job, input, output);
  graphrun_error error;
  output.cuda_device = 1;
  cr_assert_eq(graphrun_run(job.plan, &input, &output, nullptr, &error), GRAPHRUN_ERROR_BACKEND);
  output.cuda_device = 0, output.data = (char *)output.data + 1;
  cr_assert_eq(graphrun_run(job.plan, &input, &output, nullptr, &error), GRAPHRUN_ERROR_USAGE);
  run(job, input, on_host(doubled));
  cr_assert_eq(doubled[COUNT - 1], 4 * (COUNT - 1));
  run(job, on_host(values), on_host(doubled));
  cr_assert_eq(doubled[COUNT - 1], 2 * (COUNT - 1));
  input.cuda_device = -1, output = on_host(doubled);
  cr_assert_eq(graphrun_run(job.plan, &input, &output, nullptr, &error), GRAPHRUN_ERROR_USAGE);
  job_free(job);
}

Test(cuda, intermediates_and_results_come_and_go_in_the_stream) {
  const Job job = plan_of("x - x[0] + sum(x * 0)", nullptr);
  const graphrun_tensor input = on_device(0);
  float *values = ramp();
  run(job, on_host(values), input);
  cr_assert_eq(graphrun_cuda_wait(0, nullptr, nullptr), GRAPHRUN_OK);
  for (int round = 0; round < 2; round++) {
    const graphrun_tensor output = on_device(0);
    const Counts before = *counts;
    run(job, input, output);
    graphrun_cuda_free_in_stream(0, output.data, nullptr);
    cr_assert_eq(counts->waits, before.waits);
    cr_assert_eq(graphrun_cuda_wait(0, nullptr, nullptr), GRAPHRUN_OK);
    cr_assert_eq(counts->allocations, before.allocations - 1);
  }
  job_free(job);
}

Test(cuda, a_device_without_pools_allocates_as_it_can) {
  setenv("CUDA_DOUBLE_FAIL", "cuMemPoolCreate 1", 1);
  const Job job = plan_of("x - sum(x * 0)", "cuda");
  float *values = ramp();
  run(job, on_host(values), on_host(values));
  cr_assert_eq(values[COUNT - 1], COUNT - 1);
  job_free(job);
}

Test(cuda, plans_that_come_and_go_leave_nothing_behind) {
  Counts first;
  for (int round = 0; round < 5; round++) {
    const Job job = plan_of("x + x", "cuda");
    run(job, on_host(ramp()), on_host(ramp()));
    job_free(job);
    if (round == 0) first = *counts;
  }
  cr_assert_eq(counts->allocations, first.allocations);
  cr_assert_eq(counts->modules, first.modules);
}

static void *occupy(size_t bytes) {
  void *data;
  cr_assert_eq(graphrun_cuda_allocate(0, bytes, nullptr, &data, nullptr), GRAPHRUN_OK);
  return data;
}

Test(cuda, idle_blocks_make_way_for_larger_ones_and_come_back) {
  setenv("CUDA_DOUBLE_MEMORY", "4000000", 1);
  const Job small = plan_of("x + x", "cuda");
  float *values = ramp();
  run(small, on_host(values), on_host(values));
  graphrun_cuda_free(0, occupy(3990000));
  run(small, on_host(values), on_host(values));
  cr_assert_eq(values[COUNT - 1], 4 * (COUNT - 1));

  occupy(3850000); /* which leaves room for a block of 128 KiB, but not beside one of 64 */
  const Job large = plan_of("take(float32(arange(20000)), int32(x))", "cuda");
  run(large, on_host(values), on_host(values));
  cr_assert_eq(values[COUNT - 1], 4 * (COUNT - 1));
  job_free(small);
  job_free(large);
}

Test(cuda, intermediates_go_through_the_host_if_others_have_filled_the_card) {
  occupy((1 << 30) - (10 << 20));
  const Job job =
      plan_of("(concatenate([x + float32(arange(1000))[:, None], -x[None]]) + 1)[1]", "cuda");
  float *values = ramp();
  run(job, on_host(values), on_host(values));
  cr_assert_eq(values[COUNT - 1], COUNT + 1);
  job_free(job);
}

Test(cuda, buffers_must_share_a_device_that_exists) {
  setenv("CUDA_DOUBLE_DEVICES", "80 80", 1);
  const Job job = plan_of("x + x", nullptr);
  graphrun_tensor input = on_device(0), output = on_device(1);
  graphrun_error error;
  cr_assert_eq(graphrun_run(job.plan, &input, &output, nullptr, &error), GRAPHRUN_ERROR_BACKEND);
  assert_contains(error.message, "different");
  for (const int *device = (const int[]){-1, 2, 1 << 30, 0}; *device; device++) {
    input.cuda_device = output.cuda_device = *device;
    cr_assert_neq(graphrun_run(job.plan, &input, &output, nullptr, &error), GRAPHRUN_OK);
    cr_assert_eq(graphrun_cuda_wait(*device, nullptr, &error), GRAPHRUN_ERROR_USAGE);
  }
  cr_assert_eq(graphrun_cuda_allocate(0, SIZE_MAX, nullptr, &input.data, &error),
               GRAPHRUN_ERROR_MEMORY);
  job_free(job);
}

/* Returns a complaint, or null. */
static void *double_often(void *plan) {
  int (*get_context)(void **) = (int (*)(void **))dlsym(driver, "cuCtxGetCurrent");
  float values[COUNT];
  graphrun_tensor tensor = on_host(values);
  for (int i = 0; i < COUNT; i++) values[i] = (float)i;
  for (int round = 0; round < 10; round++)
    if (graphrun_run(plan, &tensor, &tensor, nullptr, nullptr)) return "a run failed";
  for (int i = 0; i < COUNT; i++)
    if (values[i] != (float)(1024 * i)) return "a result is wrong";
  void *context;
  get_context(&context);
  return context ? "a context was left current" : nullptr;
}

Test(cuda, threads_share_a_plan_and_keep_their_contexts) {
  const Job job = plan_of("x + x", "cuda");
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], nullptr, double_often, job.plan);
  for (int i = 0; i < THREADS; i++) {
    void *complaint;
    pthread_join(threads[i], &complaint);
    cr_assert_null(complaint, "%s", (char *)complaint);
  }
  cr_assert_geq(counts->launches, 10 * THREADS);
  job_free(job);
}
