/* Many threads of the host at once, beside the executor's own. scripts/sanitize also runs these
 * under ThreadSanitizer. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "include/graphrun.h"
#include "tests/support.h"

enum { ROWS = 192, COLS = 1024, COUNT = ROWS * COLS, HOSTS = 4, TEAM = 3, MOST_PADDING = 40 };

static const int64_t shape[] = {ROWS, COLS};

TestSuite(races, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

/* ---- Hosts ----------------------------------------------------------------------------------- */

/* Gives null, or what went wrong. */
typedef const char *Turn(int number, graphrun_error *error);

typedef struct Host {
  Turn *turn;
  int first, turns;
  const char *flaw;
  graphrun_error error;
} Host;

static void *take_turns(void *context) {
  Host *host = context;
  for (int number = host->first; number < host->turns && !host->flaw; number += HOSTS)
    host->flaw = host->turn(number, &host->error);
  return nullptr;
}

static void share_turns(Turn *turn, int turns) {
  pthread_t threads[HOSTS];
  Host hosts[HOSTS];
  for (int i = 0; i < HOSTS; i++) {
    hosts[i] = (Host){turn, i, turns};
    cr_assert(pthread_create(&threads[i], nullptr, take_turns, &hosts[i]) == 0);
  }
  for (int i = 0; i < HOSTS; i++) pthread_join(threads[i], nullptr);
  for (int i = 0; i < HOSTS; i++) cr_assert(!hosts[i].flaw, "%s", hosts[i].flaw);
}

/* ---- One graph of several stages ------------------------------------------------------------- */

static const char model[] =
    "<graph><input name='x'/>"
    "<output name='y' expr='(x - min(x, axis=0)) * 3 + int32(sum(x // x))'/></graph>";

static graphrun_graph *graph;
static graphrun_plan *plan;

static int32_t value_at(int i, int number) {
  return 1 + number + i / COLS * (i % COLS % 7);
}

static const char *check_values(const int32_t *y) {
  for (int i = 0; i < COUNT; i++)
    if (y[i] != i / COLS * (i % COLS % 7) * 3 + COUNT) return "a wrong value";
  return nullptr;
}

static graphrun_tensor buffer(int32_t *data, const int64_t *strides) {
  return (graphrun_tensor){.dtype = GRAPHRUN_INT32, 2, shape, strides, data};
}

static void share_plan(graphrun_options options) {
  const graphrun_tensor x = buffer(nullptr, nullptr);
  graphrun_error error;
  options.threads = TEAM, options.backends = "cpu";
  cr_assert(graphrun_graph_parse(model, strlen(model), &graph, &error) == GRAPHRUN_OK &&
                graphrun_plan_create(graph, &x, &options, &plan, &error) == GRAPHRUN_OK,
            "%s", error.message);
}

typedef struct Trial {
  const graphrun_plan *plan;
  int number, padding; /* of rows, which makes another layout */
  int zero_at;         /* unless it is 0 */
  const graphrun_monitor *monitor;
} Trial;

static const char *run_on_buffers(Trial trial, graphrun_error *error) {
  const int64_t strides[] = {(COLS + trial.padding) * sizeof(int32_t), sizeof(int32_t)};
  int32_t *x = malloc(ROWS * (size_t)strides[0]), *y = malloc(COUNT * sizeof *y);
  for (int i = 0; i < COUNT; i++)
    x[i + i / COLS * trial.padding] = i && i == trial.zero_at ? 0 : value_at(i, trial.number);
  graphrun_tensor input = buffer(x, strides), output = buffer(y, nullptr);
  const char *flaw = graphrun_run(trial.plan, &input, &output, trial.monitor, error) == GRAPHRUN_OK
                         ? check_values(y)
                         : error->message;
  free(x);
  free(y);
  return flaw;
}

static const char *run_plainly(int number, graphrun_error *error) {
  return run_on_buffers((Trial){plan, number}, error);
}

/* ---- Plans ----------------------------------------------------------------------------------- */

static const char *run_in_a_layout_of_its_own(int number, graphrun_error *error) {
  return run_on_buffers((Trial){plan, number, number % MOST_PADDING}, error);
}

Test(races, a_plan_meets_more_layouts_than_it_keeps) {
  share_plan((graphrun_options){});
  share_turns(run_in_a_layout_of_its_own, MOST_PADDING + 2 * HOSTS);
}

Test(races, workers_are_pinned_and_intermediates_on_disk) {
  share_plan((graphrun_options){.pin_threads = true, .memory = 1 << 20});
  share_turns(run_plainly, 3 * HOSTS);
}

static const char *load_plan_and_run(int number, graphrun_error *error) {
  const graphrun_options options = {.threads = 1 + number % TEAM, .backends = "cpu"};
  const graphrun_tensor x = buffer(nullptr, nullptr);
  graphrun_graph *own_graph = nullptr;
  graphrun_plan *own_plan = nullptr;
  const bool planned =
      graphrun_graph_parse(model, strlen(model), &own_graph, error) == GRAPHRUN_OK &&
      graphrun_plan_create(graph && number % 2 ? graph : own_graph, &x, &options, &own_plan,
                           error) == GRAPHRUN_OK;
  const char *flaw = planned ? run_on_buffers((Trial){own_plan, number}, error) : error->message;
  graphrun_plan_free(own_plan);
  graphrun_graph_free(own_graph);
  return flaw;
}

Test(races, the_first_calls_of_a_process_come_at_once) {
  share_turns(load_plan_and_run, 2 * HOSTS);
}

Test(races, threads_plan_one_graph) {
  share_plan((graphrun_options){});
  share_turns(load_plan_and_run, 4 * HOSTS);
}

static const char *run_until_compiled(int number, graphrun_error *error) {
  const char *flaw = nullptr;
  while (!flaw && access("kernels", F_OK) != 0) flaw = run_plainly(number, error);
  return flaw ? flaw : run_plainly(number, error);
}

Test(races, the_compiled_tier_takes_over_meanwhile) {
  setenv("GRAPHRUN_CACHE_DIR", "kernels", true);
  share_plan((graphrun_options){.compile = GRAPHRUN_COMPILE_AUTO});
  share_turns(run_until_compiled, 2 * HOSTS);
}

/* ---- Runs that end early --------------------------------------------------------------------- */

static const char *run_into_a_fault(int number, graphrun_error *error) {
  char place[32];
  if (number % 3 == 0) return run_plainly(number, error);
  snprintf(place, sizeof place, "[%d, 5]", 7 * number);
  const char *flaw = run_on_buffers((Trial){plan, number, .zero_at = 7 * number * COLS + 5}, error);
  return !flaw ? "no fault" : strstr(flaw, place) ? nullptr : flaw;
}

Test(races, each_run_reports_its_own_fault) {
  share_plan((graphrun_options){});
  share_turns(run_into_a_fault, 5 * HOSTS);
}

static bool give_up(void *, double) {
  return false;
}

static graphrun_plan *endless_plan;

static const char *cancel_or_run(int number, graphrun_error *error) {
  if (number % 3 == 0) return run_plainly(number, error);
  double total;
  graphrun_tensor output = {.dtype = GRAPHRUN_FLOAT64, .data = &total};
  return graphrun_run(endless_plan, nullptr, &output, &(graphrun_monitor){give_up}, error) ==
                 GRAPHRUN_CANCELLED
             ? nullptr
             : "it was not cancelled";
}

Test(races, a_cancelled_run_stops_no_other) {
  static graphrun_graph *endless;
  const graphrun_options options = {.threads = TEAM, .backends = "cpu"};
  share_plan(options);
  cr_assert(graphrun_graph_create(nullptr, &endless, nullptr) == GRAPHRUN_OK &&
            graphrun_graph_add_statements(endless, "sum(sin(arange(10 ** 11)))", nullptr) == 0 &&
            graphrun_plan_create(endless, nullptr, &options, &endless_plan, nullptr) ==
                GRAPHRUN_OK);
  share_turns(cancel_or_run, 3 * HOSTS);
}

static graphrun_trace *trace;

static const char *run_traced(int number, graphrun_error *error) {
  return run_on_buffers((Trial){plan, number, .monitor = &(graphrun_monitor){.trace = trace}},
                        error);
}

Test(races, runs_share_a_trace) {
  enum { CAPACITY = 20 };
  share_plan((graphrun_options){});
  cr_assert(graphrun_trace_create(CAPACITY, &trace, nullptr) == GRAPHRUN_OK);
  share_turns(run_traced, 3 * HOSTS);
  cr_assert(graphrun_trace_timeline(trace).count == CAPACITY);
}

/* ---- Files ----------------------------------------------------------------------------------- */

static const char *extension;

/* The model gives the same for its own result, so that can be read back through it. */
static const char *run_through_a_file(int number, graphrun_error *error) {
  char path[32];
  snprintf(path, sizeof path, "%d-%d%s", (int)getpid(), number, extension);
  int32_t *y = malloc(COUNT * sizeof *y);
  graphrun_tensor input = {"x.npy"}, file = {path}, output = buffer(y, nullptr);
  const bool ran = graphrun_run(plan, &input, &file, nullptr, error) == GRAPHRUN_OK &&
                   graphrun_run(plan, &file, &output, nullptr, error) == GRAPHRUN_OK;
  for (int i = 0; ran && i < COUNT; i++) y[i] = (y[i] - COUNT) / 3 + COUNT;
  const char *flaw = ran ? check_values(y) : error->message;
  free(y);
  return flaw;
}

static void prepare_files(const char *ending, const char *codec) {
  int32_t *x = test_alloc(COUNT * sizeof *x);
  for (int i = 0; i < COUNT; i++) x[i] = value_at(i, 0);
  write_npy("x.npy", "<i4", test_printf("(%d, %d)", ROWS, COLS), x, COUNT * sizeof *x);
  extension = ending;
  share_plan((graphrun_options){.compress = codec});
}

static void share_files(const char *ending, const char *codec) {
  prepare_files(ending, codec);
  share_turns(run_through_a_file, 2 * HOSTS);
}

static void require_hdf5(void) {
#ifndef GRAPHRUN_HDF5
  cr_skip_test("built without HDF5");
#endif
}

static void require_gdal(void) {
#ifndef GRAPHRUN_RASTER
  cr_skip_test("built without GDAL");
#endif
}

Test(races, stored_npz) {
  share_files(".npz", nullptr);
}

Test(races, deflated_npz) {
  share_files(".npz", "deflate");
}

Test(races, safetensors) {
  share_files(".safetensors", nullptr);
}

Test(races, hdf5) {
  require_hdf5();
  share_files(".h5", "deflate");
}

Test(races, geotiff) {
  require_gdal();
  share_files(".tif", "deflate");
}

/* ---- Batches --------------------------------------------------------------------------------- */

enum { JOBS = 2 * TEAM + 1 };

static void count_report(void *context, const graphrun_job *job) {
  *(int *)context += job->state == GRAPHRUN_JOB_DONE;
}

/* All of them keep their records in one folder, and every other one fills a container. */
static const char *run_a_batch(int number, graphrun_error *error) {
  char output[32];
  int reported = 0;
  snprintf(output, sizeof output, number % 2 ? "out/%d-{id}.npy" : "out/%d.safetensors:{id}",
           number);
  const graphrun_batch batch = {(const char *[]){"in-{id}.npy"}, (const char *[]){output}};
  if (graphrun_batch_run(graph, &batch, &(graphrun_options){.threads = TEAM, .backends = "cpu"},
                         &(graphrun_batch_monitor){count_report, .context = &reported}, nullptr,
                         error) != GRAPHRUN_OK)
    return error->message;
  return reported == JOBS ? nullptr : "a job was not done";
}

Test(races, batches) {
  prepare_files("", nullptr);
  for (int job = 0; job < JOBS; job++) cr_assert(link("x.npy", test_printf("in-%d.npy", job)) == 0);
  share_turns(run_a_batch, HOSTS);
  const char *flaw = check_values(
      read_npy("out/1-5.npy", "<i4", test_printf("(%d, %d)", ROWS, COLS), COUNT * sizeof(int32_t)));
  cr_assert(!flaw, "%s", flaw);
}

/* ---- Forks ----------------------------------------------------------------------------------- */

/* ThreadSanitizer's own allocator may be locked in a child, so it watches only the parent's side.
 */
#ifdef UNDER_THREAD_SANITIZER
enum { AWAITS_CHILDREN = false };
#else
enum { AWAITS_CHILDREN = true };
#endif

static Turn *work_of_all;

static const char *fork_or_work(int number, graphrun_error *error) {
  enum { SECONDS_ALLOWED = 60, FORK_DELAY = 10000 /* for the others to be at work */ };
  if (number % HOSTS) return work_of_all(number, error);
  usleep(FORK_DELAY);
  const pid_t child = fork();
  if (child < 0) return "no fork";
  if (child == 0) {
    alarm(SECONDS_ALLOWED);
    _exit(work_of_all(number, error) != nullptr);
  }
  int status;
  if (!AWAITS_CHILDREN) return kill(child, SIGKILL) == 0 ? nullptr : "no child";
  return waitpid(child, &status, 0) == child && status == 0 ? nullptr : "a child failed or hung";
}

static void share_with_children(Turn *work) {
  work_of_all = work;
  share_turns(fork_or_work, 8 * HOSTS);
}

Test(races, a_child_plans_and_runs_whenever_it_was_forked) {
  share_with_children(load_plan_and_run);
}

Test(races, a_child_shares_the_plan) {
  share_plan((graphrun_options){});
  share_with_children(run_in_a_layout_of_its_own);
}

Test(races, a_child_uses_gdal_whenever_it_was_forked) {
  require_gdal();
  prepare_files(".tif", "deflate");
  share_with_children(run_through_a_file);
}

Test(races, a_child_uses_hdf5_whenever_it_was_forked) {
  require_hdf5();
  prepare_files(".h5", "deflate");
  share_with_children(run_through_a_file);
}
