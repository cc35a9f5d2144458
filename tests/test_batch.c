/* Batches, through the library. */
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "include/graphrun.h"
#include "tests/support.h"

static graphrun_graph *graph;
static graphrun_error error;
static graphrun_tally tally;

static void enter(void) {
  scratch_enter();
  mkdir("in", ACCESSPERMS);
  cr_assert(graphrun_graph_create("double", &graph, &error) == GRAPHRUN_OK);
}

static void leave(void) {
  graphrun_graph_free(graph);
  scratch_leave();
}

TestSuite(batch, .init = enter, .fini = leave);

static const graphrun_batch each_file = {(const char *[]){"in/{id}.npy"},
                                         (const char *[]){"out/{id}.npy"}};

static void prepare(const char *statements, int count) {
  cr_assert(graphrun_graph_add_statements(graph, statements, &error) == GRAPHRUN_OK);
  for (int32_t i = 0; i < count; i++)
    write_npy(test_printf("in/%d.npy", i), "<i4", "()", &i, sizeof i);
}

typedef struct Log {
  pthread_t caller;
  int reports, failures;
} Log;

static void log_job(void *context, const graphrun_job *job) {
  Log *log = context;
  cr_assert(pthread_equal(pthread_self(), log->caller));
  cr_assert_str_eq(job->inputs[0].file, test_printf("in/%s.npy", job->id));
  cr_assert(file_exists(job->outputs[0].file) == (job->state != GRAPHRUN_JOB_FAILED));
  log->reports++;
  log->failures += job->error && job->error->status == GRAPHRUN_ERROR_FAULT;
}

Test(batch, reports_each_job_on_the_callers_thread_and_resumes) {
  enum { JOBS = 60 };
  prepare("y = 1000 // x", JOBS);
  Log log = {pthread_self()};
  const graphrun_options options = {.threads = 8};
  cr_assert(graphrun_batch_run(graph, &each_file, &options,
                               &(graphrun_batch_monitor){log_job, nullptr, &log}, &tally,
                               &error) == GRAPHRUN_ERROR_FAULT);
  assert_contains(error.message, "1 of 60 jobs failed; the first: job 0: ");
  cr_assert(log.reports == JOBS && log.failures == 1 && tally.done == JOBS - 1);
  for (int32_t i = 1; i < JOBS; i++)
    cr_assert(*(int32_t *)read_npy(test_printf("out/%d.npy", i), "<i4", "()", sizeof i) ==
              1000 / i);

  unlink("in/0.npy");
  cr_assert(graphrun_batch_run(graph, &each_file, nullptr, nullptr, &tally, nullptr) ==
            GRAPHRUN_OK);
  cr_assert(tally.jobs == JOBS - 1 && tally.skipped == JOBS - 1);
}

static bool cancel(void *, const graphrun_tally *so_far, double done) {
  cr_assert(so_far->jobs == 4 && done >= 0 && done < 1);
  return false;
}

Test(batch, cancelling_stops_the_jobs_in_hand) {
  prepare("y = sum(sin(x + arange(100000000000)))", 4);
  cr_assert(graphrun_batch_run(
                graph, &each_file, &(graphrun_options){.backends = "cpu", .threads = 2},
                &(graphrun_batch_monitor){nullptr, cancel}, &tally, &error) == GRAPHRUN_CANCELLED);
  cr_assert(tally.done + tally.failed == 0);
  cr_assert_not(file_exists("out/0.npy"));
}

Test(batch, a_refused_one_tallies_no_jobs) {
  prepare("y = x", 2);
  graphrun_batch batch = each_file;
  batch.shard = batch.shard_count = 2;
  cr_assert(graphrun_batch_run(graph, &batch, nullptr, nullptr, &tally, &error) ==
            GRAPHRUN_ERROR_USAGE);
  cr_assert(tally.jobs == 0);
  cr_assert_str_eq(list_folder("."), "in");
}

Test(batch, a_process_on_its_own_has_no_ranks) {
  graphrun_ranks *ranks = (graphrun_ranks *)&error;
  cr_assert(graphrun_ranks_join("", 0, &ranks, &error) == GRAPHRUN_OK);
  cr_assert_null(ranks);
}
