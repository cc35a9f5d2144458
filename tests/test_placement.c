/* Placement, on drivers that describe devices and accept any kernel, but run nothing. */
#include <stdio.h>

#include "tests/test_device.h"

#define LIGHT "<output name='y' expr='x + 1'/>"
#define HEAVY "<output name='y' expr='tan(sinh(erf(atanh(asinh(acosh(x ** x)))))) ** x'/>"
constexpr int64_t VAST = INT64_C(1) << 34;

static Device model;
static bool has_gpu, builds, has_memory;
static int discoveries;
static char handle;

static bool may_have_gpu(void) {
  return has_gpu;
}

static int discover(Device *devices, int, Label *) {
  discoveries++;
  *devices = model;
  return 1;
}

static int discover_none(Device *, int, Label *absence) {
  *absence = (Label){"no driver"};
  return 0;
}

static DeviceProgram *build(const Device *, const char *, Binary *, Error *error) {
  if (!builds) error_format(error, GRAPHRUN_ERROR_BACKEND, "the compiler's log\nand its next line");
  return builds ? (DeviceProgram *)&handle : nullptr;
}

static DeviceMemory *allocate_memory(const Device *, int64_t, Error *error) {
  if (!has_memory) error_format(error, GRAPHRUN_ERROR_MEMORY, "out of device memory");
  return has_memory ? (DeviceMemory *)&handle : nullptr;
}

static void release(const Device *, DeviceMemory *) {}

static bool allocate_staging(const Device *, int64_t, Staging *, Error *) {
  return true;
}

static DeviceQueue *open_queue(const Device *, Error *) {
  return (DeviceQueue *)&handle;
}

static DeviceMemory *borrow(const Device *, DeviceQueue *, int64_t, Error *) {
  return nullptr;
}

static const DeviceDialect dialect = {{"", ""}, "", "", ""};
static const Driver present = {&dialect,
                               1e8,
                               {100, 100},
                               may_have_gpu,
                               discover,
                               build,
                               .allocate = allocate_memory,
                               release,
                               allocate_staging,
                               .borrow = borrow,
                               .open_queue = open_queue};
static const Driver absent = {&dialect, 1e8, {100, 100}, may_have_gpu, discover_none};

static void set_up(void) {
  model = (Device){
      .name = "Card", .capabilities = CAPABILITIES_ALL, 1L << 33, 1L << 31, 4096, 256, {100, 100}};
  has_gpu = builds = has_memory = true;
  driver_replace(BACKEND_OPENCL, &present);
  driver_replace(BACKEND_CUDA, &absent);
}

TestSuite(placement, .init = set_up);

static Trial *trial_of(const char *elements, int64_t count, const char *backends) {
  Trial *trial = test_alloc(sizeof *trial);
  *trial = (Trial){elements, count, .options = {.backends = backends, .threads = 2}};
  return trial;
}

/* Gives the first stage's reason. */
static const char *expect_placed(Trial *trial, const char *backends) {
  cr_assert_eq(trial_plan(trial), GRAPHRUN_OK, "%s", trial->error.message);
  cr_assert_str_eq(trial_backends(trial), backends);
  trial_free(trial);
  return trial->stages[0].reason;
}

static const char *expect_refused(Trial *trial, graphrun_status status) {
  cr_assert_eq(trial_plan(trial), status);
  trial_free(trial);
  return trial->error.message;
}

Test(placement, small_or_light_work_loads_no_driver) {
  assert_contains(expect_placed(trial_of(HEAVY, 100000, nullptr), "cpu"),
                  "cost more than it saves");
  assert_contains(expect_placed(trial_of(LIGHT, VAST, nullptr), "cpu"), "cost more than it saves");
  cr_assert_eq(discoveries, 0);
}

Test(placement, a_machine_without_a_gpu_loads_no_driver) {
  has_gpu = false;
  assert_contains(expect_placed(trial_of(HEAVY, VAST, nullptr), "cpu"), "opencl: no GPU");
  cr_assert_eq(discoveries, 0);
}

Test(placement, heavy_work_goes_to_a_gpu_unless_there_are_many_cores) {
  assert_contains(expect_placed(trial_of(HEAVY, VAST, nullptr), "opencl"), "cuda: no driver");
  Trial *trial = trial_of(HEAVY, VAST, nullptr);
  trial->options.threads = 128;
  expect_placed(trial, "cpu");
}

Test(placement, a_gpu_that_is_slow_at_float64_gets_none_of_that) {
  model.worth.float64_cores = 1;
  expect_placed(trial_of(HEAVY, VAST, nullptr), "opencl");
  assert_contains(
      expect_placed(
          trial_of("<output name='y' expr='asinh(acosh(atanh(float64(x) ** x)))'/>", VAST, nullptr),
          "cpu"),
      "opencl: it would cost more than it saves");
}

Test(placement, a_device_that_is_the_cpu_must_be_named) {
  model.is_cpu = true;
  assert_contains(expect_placed(trial_of(HEAVY, VAST, nullptr), "cpu"), "Card is just the CPU");
  expect_placed(trial_of(LIGHT, 10, "cpu opencl"), "opencl");
}

Test(placement, the_highest_of_a_named_set_wins_whatever_it_costs) {
  driver_replace(BACKEND_CUDA, &present);
  expect_placed(trial_of(LIGHT, 10, "cpu cuda opencl"), "cuda");
  expect_placed(trial_of("<output name='y' expr='-x' backends='cpu opencl cuda'/>", 10, nullptr),
                "cuda");
  expect_placed(trial_of(LIGHT, 10, "opencl cpu"), "opencl");
  expect_placed(trial_of(HEAVY, VAST, "cpu"), "cpu");
}

#define CHAIN(first, second)                                                                       \
  "<node name='a' expr='x * x' backends='" first "'/>"                                             \
  "<output name='y' expr='a + x' backends='" second "'/>"

Test(placement, nodes_fuse_while_their_sets_intersect) {
  expect_placed(trial_of(CHAIN("cuda opencl cpu", "opencl"), 10, nullptr), "opencl");
  expect_placed(trial_of(CHAIN("opencl cpu", "cuda cpu"), 10, nullptr), "cpu");
  expect_placed(trial_of(CHAIN("opencl", "cpu"), 10, nullptr), "opencl cpu");
}

Test(placement, sets_do_not_meet_in_a_backend_that_is_absent) {
  expect_placed(trial_of(CHAIN("cuda opencl", "cuda cpu"), 10, nullptr), "opencl cpu");
}

Test(placement, an_empty_set_says_why) {
  const char *message = expect_refused(trial_of(LIGHT, 10, "cuda"), GRAPHRUN_ERROR_BACKEND);
  assert_contains(message, "'y'");
  assert_contains(message, "cuda: no driver");
  driver_replace(BACKEND_CUDA, nullptr);
  assert_contains(expect_refused(trial_of(LIGHT, 10, "cuda"), GRAPHRUN_ERROR_BACKEND),
                  "cuda: not built");
}

static void expect_unclaimed(const char *expression, const char *lack) {
  const char *elements = test_printf("<output name='y' expr='%s' overflow='wrap'/>", expression);
  assert_contains(expect_placed(trial_of(elements, 10, "opencl cpu"), "cpu"), lack);
  assert_contains(expect_refused(trial_of(elements, 10, "opencl"), GRAPHRUN_ERROR_BACKEND), lack);
}

Test(placement, a_device_without_float64) {
  model.capabilities &= ~CAPABILITY_FLOAT64;
  expect_unclaimed("float64(x) + 1", "Card lacks float64");
  expect_refused(trial_of("<output name='y' expr='sum(x)'/>", 100, "opencl"),
                 GRAPHRUN_ERROR_BACKEND);
  expect_placed(trial_of("<output name='y' expr='sqrt(x) / 3'/>", 10, "opencl"), "opencl");
  expect_placed(trial_of("<node name='a' expr='x * x' backends='opencl'/>"
                         "<output name='y' expr='float64(a) / 3'/>",
                         10, nullptr),
                "opencl cpu");
}

Test(placement, a_device_without_subnormals) {
  model.capabilities &= ~CAPABILITY_SUBNORMALS;
  expect_unclaimed("x + 1", "Card lacks subnormal");
  expect_unclaimed("x > 0", "Card lacks subnormal");
  expect_placed(trial_of("<output name='y' expr='bitcast(-x, uint32) ^ 5'/>", 10, "opencl"),
                "opencl");
}

Test(placement, a_device_without_exact_division) {
  model.capabilities &= ~CAPABILITY_EXACT_DIVISION;
  expect_unclaimed("1 / x", "Card lacks exact");
  expect_unclaimed("sqrt(x)", "Card lacks exact");
  expect_unclaimed("100 // uint8(x)", "Card lacks exact");
  expect_placed(trial_of("<output name='y' expr='1 / float64(x * x)'/>", 10, "opencl"), "opencl");
}

Test(placement, a_failed_build_is_an_error_only_if_a_backend_was_named) {
  builds = false;
  const char *reason = expect_placed(trial_of(HEAVY, VAST, nullptr), "cpu");
  assert_contains(reason, "opencl: the compiler's log");
  cr_assert_null(strchr(reason, '\n'));
  assert_contains(expect_refused(trial_of(LIGHT, 10, "opencl cpu"), GRAPHRUN_ERROR_BACKEND),
                  "opencl: the compiler's log");
}

Test(placement, so_is_exhausted_memory) {
  has_memory = false;
  assert_contains(expect_placed(trial_of(HEAVY, VAST, nullptr), "cpu"), "out of device memory");
  assert_contains(expect_refused(trial_of(LIGHT, 10, "opencl"), GRAPHRUN_ERROR_MEMORY),
                  "out of device memory");
}

Test(placement, a_long_kernel_stays_on_the_cpu_or_is_cut) {
  enum { STEPS = 2500, LONGEST = 2048 };
  char *elements = test_alloc(STEPS * 64), *end = elements;
  end += sprintf(end, "<node name='n0' expr='x'/><output name='y' expr='n%d'/>", STEPS);
  for (int i = 0; i < STEPS; i++)
    end += sprintf(end, "<node name='n%d' expr='n%d * n%d + x'/>", i + 1, i, i);
  assert_contains(expect_placed(trial_of(elements, 10, "opencl cpu"), "cpu"), "too long");
  Trial *trial = trial_of(elements, 10, "opencl");
  expect_placed(trial, "opencl opencl opencl opencl opencl");
  for (int i = 0; i < trial->stage_count; i++) cr_assert_lt(trial->stages[i].instructions, LONGEST);
}
