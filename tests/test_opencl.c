/* The device pipeline, on a real OpenCL device behind a driver that counts, limits and fails. */
#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/test_device.h"

#define SQUARE "<output name='y' expr='x * x + 1'/>"
#define LOOK_UP "<output name='y' expr='take(table, int32(x)) + x * 2'/>"

enum { MANY = 3000001, MEGABYTE = 1 << 20 };

static const Driver *real;
static Driver watched;

/* What a test may set before it plans. */
static void (*alter)(Device *device);
static int copies = 1;
static _Atomic int64_t allocations_left = INT64_MAX, calls_left = INT64_MAX;
static const char *source_ending = "";

static _Atomic int64_t builds, loads, uploaded, downloaded, largest_allocation, launches[2];

static bool may_call(Error *error) {
  return calls_left-- != 0 || FAIL(error, GRAPHRUN_ERROR_BACKEND, "the driver refused");
}

static int discover(Device *devices, int room, Label *absence) {
  if (!real->discover(devices, room, absence)) return 0;
  if (alter) alter(devices);
  for (int i = 1; i < copies; i++) devices[i] = devices[0];
  return copies;
}

static DeviceProgram *build(const Device *device, const char *source, Binary *binary,
                            Error *error) {
  builds++;
  return real->build(device, test_printf("%s%s", source, source_ending), binary, error);
}

static DeviceProgram *load(const Device *device, Binary binary, Error *error) {
  loads++;
  return real->load(device, binary, error);
}

static DeviceMemory *allocate_memory(const Device *device, int64_t bytes, Error *error) {
  if (allocations_left-- <= 0) {
    error_format(error, GRAPHRUN_ERROR_MEMORY, "out of device memory");
    return nullptr;
  }
  largest_allocation = max64(largest_allocation, bytes);
  return real->allocate(device, bytes, error);
}

static bool upload(const Device *device, DeviceQueue *queue, Transfer transfer, Error *error) {
  uploaded += transfer.bytes;
  return may_call(error) && real->upload(device, queue, transfer, error);
}

static bool launch(const Device *device, DeviceQueue *queue, Launch launch, Error *error) {
  launches[device_slot(device) % MOST_DEVICES]++;
  cr_assert_leq((launch.argument_count + KERNEL_POINTERS) * 8, device->argument_bytes);
  return may_call(error) && real->launch(device, queue, launch, error);
}

static bool download(const Device *device, DeviceQueue *queue, Transfer transfer, Error *error) {
  downloaded += transfer.bytes;
  return may_call(error) && real->download(device, queue, transfer, error);
}

static bool finish(const Device *device, DeviceQueue *queue, Error *error) {
  return real->finish(device, queue, error) && may_call(error);
}

static void set_up(void) {
  scratch_enter();
  setenv("GRAPHRUN_CACHE_DIR", "cache", true);
  if (!(real = driver_of(BACKEND_OPENCL))) return;
  watched = *real;
  watched.discover = discover, watched.build = build, watched.load = load;
  watched.allocate = allocate_memory;
  watched.upload = upload, watched.launch = launch, watched.download = download;
  watched.finish = finish;
  driver_replace(BACKEND_OPENCL, &watched);
  driver_replace(BACKEND_CUDA, nullptr);
}

TestSuite(opencl, .init = set_up, .fini = scratch_leave, .timeout = 120);

static void need_opencl(void) {
  const Devices devices = devices_of(BACKEND_OPENCL);
  if (!devices.count) cr_skip_test("OpenCL is absent: %s", devices.absence.text);
}

static float square(float x) {
  return x * x + 1;
}

static float same(float x) {
  return x;
}

static Trial *trial_of(const char *elements, int64_t count) {
  need_opencl();
  Trial *trial = test_alloc(sizeof *trial);
  *trial = (Trial){elements, count, .options = {.backends = "opencl", .threads = 3}};
  return trial;
}

static void expect_run(Trial *trial, float (*formula)(float x)) {
  if (!trial->plan) cr_assert_eq(trial_plan(trial), GRAPHRUN_OK, "%s", trial->error.message);
  cr_assert_eq(trial_run(trial), GRAPHRUN_OK, "%s", trial->error.message);
  trial_expect(trial, formula);
}

static void run_once(const char *elements, int64_t count, float (*formula)(float x)) {
  Trial *trial = trial_of(elements, count);
  expect_run(trial, formula);
  trial_free(trial);
}

/* ---- Memory ---------------------------------------------------------------------------------- */

static void have_a_megabyte(Device *device) {
  device->memory_bytes = MEGABYTE;
  device->largest_buffer = MEGABYTE / 4;
}

Test(opencl, tensors_larger_than_the_device_are_streamed) {
  alter = have_a_megabyte;
  allocations_left = 4;
  run_once(SQUARE, MANY, square);
  cr_assert_leq(largest_allocation, MEGABYTE / 4);
}

Test(opencl, a_table_larger_than_the_device_is_refused) {
  alter = have_a_megabyte;
  Trial *trial = trial_of(LOOK_UP, 10);
  trial->table_count = MEGABYTE;
  cr_assert_eq(trial_plan(trial), GRAPHRUN_ERROR_MEMORY);
  assert_contains(trial->error.message, "out of device memory");
  trial_free(trial);
}

Test(opencl, feeders_take_turns_if_there_is_memory_for_only_one) {
  allocations_left = 1;
  run_once(SQUARE, MANY, square);
}

Test(opencl, a_shared_operand_goes_up_once_for_each_feeder_and_run) {
  Trial *trial = trial_of(LOOK_UP, 8 * (int64_t)MANY);
  trial->table_count = MEGABYTE;
  expect_run(trial, same);
  cr_assert_gt(trial->stages[0].windows, 12);
  cr_assert_lt(uploaded, 4 * trial->count + 3 * 4 * MEGABYTE + MEGABYTE);

  ((float *)trial->inputs[1].data)[7] = 100;
  cr_assert(!graphrun_run(trial->plan, trial->inputs, &trial->output, nullptr, &trial->error));
  cr_assert_eq(((float *)trial->output.data)[7], 114);
  trial_free(trial);
}

#define TWO_STAGES                                                                                 \
  "<node name='t' expr='concatenate([x * x, x]) + 1'/><output name='y' expr='t[:3000001]'/>"

Test(opencl, an_intermediate_stays_on_the_device) {
  Trial *trial = trial_of(TWO_STAGES, MANY);
  expect_run(trial, square);
  cr_assert_gt(trial->stage_count, 1);
  cr_assert_lt(downloaded, 4 * MANY + MEGABYTE);
  trial_free(trial);
}

Test(opencl, an_intermediate_that_would_crowd_the_device_goes_through_the_host) {
  alter = have_a_megabyte;
  run_once(TWO_STAGES, MANY, square);
  cr_assert_leq(largest_allocation, MEGABYTE / 4);
  cr_assert_gt(downloaded, 2 * 4 * MANY);
}

/* ---- Other devices --------------------------------------------------------------------------- */

Test(opencl, two_devices_share_a_stage) {
  copies = 2;
  run_once(SQUARE, 4 * (int64_t)MANY, square);
  cr_assert(launches[0] > 0 && launches[1] > 0);
}

static void be_a_small_gpu(Device *device) {
  device->is_cpu = false;
  device->argument_bytes = 24;
  device->group_size = 16;
}

static float less_the_sum(float x) {
  return x - 3 * 499500;
}

Test(opencl, arguments_that_do_not_fit_travel_in_memory) {
  alter = be_a_small_gpu;
  run_once("<output name='y' expr='x - sum(x)'/>", 3000, less_the_sum);
}

static void lack_float64(Device *device) {
  device->capabilities &= ~CAPABILITY_FLOAT64;
}

static float a_third_of_square(float x) {
  return (float)((double)square(x) / 3);
}

Test(opencl, the_cpu_takes_over_where_float64_begins) {
  alter = lack_float64;
  Trial *trial = trial_of("<node name='a' expr='x * x + 1' backends='opencl'/>"
                          "<output name='y' expr='float32(float64(a) / 3)'/>",
                          5000);
  trial->options.backends = nullptr;
  expect_run(trial, a_third_of_square);
  cr_assert_str_eq(trial_backends(trial), "opencl cpu");
  trial_free(trial);
}

/* ---- Kernels --------------------------------------------------------------------------------- */

static float square_and_two(float x) {
  return x * x + 2;
}

Test(opencl, a_small_and_a_large_kernel_serve_every_size_and_constant) {
  run_once(SQUARE, 1000, square);
  run_once("<output name='y' expr='x * x + 2'/>", 99, square_and_two);
  cr_assert_eq(builds, 1);
  run_once(SQUARE, 70001, square);
  run_once("<output name='y' expr='x * x + 2'/>", MANY, square_and_two);
  cr_assert(builds == 2 && loads == 0);
}

static bool child_succeeds(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

Test(opencl, the_next_process_loads_the_kernel_from_the_cache) {
  const pid_t child = fork();
  if (child == 0) {
    Trial trial = {SQUARE, 1000, .options = {.backends = "opencl"}};
    _exit(trial_plan(&trial));
  }
  const bool built = child_succeeds(child);
  run_once(SQUARE, 1000, square);
  cr_assert(built && builds == 0 && loads == 1);
}

static void ignore(int) {}

Test(opencl, signal_handlers_stay_the_callers) {
  const int numbers[] = {SIGINT, SIGTERM, SIGUSR1, SIGFPE, SIGBUS};
  for (int i = 0; i < COUNT_OF(numbers); i++) signal(numbers[i], ignore);
  run_once(SQUARE, 1000, square);
  for (int i = 0; i < COUNT_OF(numbers); i++) cr_assert_eq(signal(numbers[i], SIG_DFL), ignore);
}

/* ---- Failures -------------------------------------------------------------------------------- */

Test(opencl, a_failed_build_shows_the_log) {
  cr_redirect_stderr(); /* PoCL counts the errors aloud */
  source_ending = "int broken(void) { return no_such_name; }";
  Trial *trial = trial_of(SQUARE, 10);
  cr_assert_eq(trial_plan(trial), GRAPHRUN_ERROR_BACKEND);
  assert_contains(trial->error.message, "did not build");
  assert_contains(trial->error.message, "no_such_name");
  trial_free(trial);
}

Test(opencl, a_plan_survives_the_failure_of_any_call) {
  Trial *trial = trial_of(SQUARE, 300000);
  expect_run(trial, square);
  const int64_t calls = INT64_MAX - calls_left;
  cr_assert_geq(calls, 8);
  for (int64_t call = 0; call < calls; call++) {
    calls_left = call;
    cr_assert_eq(trial_run(trial), GRAPHRUN_ERROR_BACKEND);
    assert_contains(trial->error.message, "the driver refused");
    expect_run(trial, square);
  }
  trial_free(trial);
}

static bool runs_in_a_child(Trial *trial) {
  const pid_t child = fork();
  if (child != 0) return child_succeeds(child);
  alarm(20);
  const bool right = trial_run(trial) == GRAPHRUN_OK && ((float *)trial->output.data)[9] == 82;
  const bool explained = strstr(trial->error.message, "fork");
  trial_free(trial);
  _exit(!(strstr(trial->options.backends, "cpu") ? right : !right && explained));
}

Test(opencl, a_forked_child_uses_the_cpu_or_says_why_not) {
  for (int i = 0; i < 2; i++) {
    Trial *trial = trial_of(SQUARE, MANY);
    trial->options.backends = i ? "opencl cpu" : "opencl";
    expect_run(trial, square);
    cr_assert_str_eq(trial_backends(trial), "opencl");
    cr_assert(runs_in_a_child(trial));
    expect_run(trial, square);
    trial_free(trial);
  }
}
