#include "batch/workshop.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "batch/commit.h"
#include "batch/drafting.h"
#include "batch/read_ahead.h"
#include "scheduler/topology.h"

enum { MOST_DRAFTS = 256, MOST_CATALOGS = 64, JOBS_READ_AHEAD = 32 };

static const double seconds_between_commits = 0.2;

typedef struct JobWorker {
  Workshop *shop;
  pthread_t thread;
  bool started;
  Runner runner;
  ReadAhead ahead;
  bool reads_disk;
  void *binding;            /* while it is pinned */
  _Atomic double jobs_done; /* of the unit in hand */
} JobWorker;

struct Workshop {
  const Jobs *jobs;
  int worker_count, most_weight;
  bool always_alone;
  atomic_bool cancelled;
  pthread_t committer;
  bool has_committer;

  pthread_mutex_t lock; /* of the rest */
  pthread_cond_t for_workers, for_committer, for_caller;
  int next, end, read_until; /* jobs */
  bool closed;
  bool alone;         /* only the first worker works, since the last unit was large */
  UnitQueue deferred; /* large ones that other workers took up */
  int busy, working;  /* workers with a unit, and workers that have not ended */
  UnitQueue drafted, settled;
  int weight, drafted_jobs; /* of all that is drafted, and not yet collected */
  bool all_settled;
  Error failure; /* of the workshop itself */
  JobWorker workers[];
};

static void wait_for(Workshop *shop, pthread_cond_t *condition, double seconds) {
  struct timespec until;
  clock_gettime(CLOCK_MONOTONIC, &until);
  const int64_t nanoseconds = until.tv_nsec + (int64_t)(seconds * 1e9);
  until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
  pthread_cond_clockwait(condition, &shop->lock, CLOCK_MONOTONIC, &until);
}

/* ---- Working; the lock is held, but for the work itself -------------------------------------- */

static bool may_start(const Workshop *shop, const JobWorker *worker) {
  if (shop->weight >= shop->most_weight) return false;
  if (!shop->alone) return shop->next < shop->end;
  return worker == shop->workers && !shop->busy && (shop->deferred.first || shop->next < shop->end);
}

static bool is_hungry(const Workshop *shop) {
  return shop->next == shop->end && !shop->closed && !shop->cancelled &&
         (shop->alone ? !shop->busy && !shop->deferred.first : shop->busy < shop->worker_count);
}

static bool is_over(const Workshop *shop) {
  return shop->cancelled ||
         (shop->closed && shop->next == shop->end && !shop->busy && !shop->deferred.first);
}

static Unit *take_unit(Workshop *shop) {
  Unit *unit = unit_queue_pop(&shop->deferred);
  if (unit) return unit;
  if (!(unit = unit_create(shop->jobs, shop->next, &shop->failure))) shop->cancelled = true;
  if (unit) shop->next += unit->count;
  return unit;
}

static void read_ahead(Workshop *shop, JobWorker *worker) {
  const int first = (int)max64(shop->read_until, shop->next);
  const int end = (int)min64(shop->next + (shop->alone ? 1 : JOBS_READ_AHEAD), shop->end);
  shop->read_until = (int)max64(first, end);
  pthread_mutex_unlock(&shop->lock);
  for (int job = first; job < end; job++) read_ahead_job(&worker->runner.job, job);
  pthread_mutex_lock(&shop->lock);
}

static int jobs_run_in(const Unit *unit) {
  int count = 0;
  for (int i = 0; i < unit->count; i++) count += unit->fates[i].state != GRAPHRUN_JOB_SKIPPED;
  return count;
}

static void hand_in(Workshop *shop, Unit *unit, Size size, bool was_alone) {
  if (size == SIZE_LARGE && !was_alone) {
    unit_queue_add(&shop->deferred, unit);
    shop->alone = true;
    return;
  }
  unit_queue_add(&shop->drafted, unit);
  shop->weight += unit->weight;
  shop->drafted_jobs += jobs_run_in(unit);
  if (2 * shop->drafted.weight >= shop->most_weight) pthread_cond_signal(&shop->for_committer);
  if (was_alone && size != SIZE_LARGE && !shop->deferred.first) shop->alone = shop->always_alone;
}

/* A team would inherit the binding of the thread that starts it. */
static void pin_or_unpin(const Workshop *shop, JobWorker *worker) {
  const Runner *runner = &worker->runner;
  if (runner->alone) {
    machine_unpin(worker->binding);
    worker->binding = nullptr;
  } else if (!worker->binding && runner->plans->options.pin_threads) {
    worker->binding = machine_pin((int)(worker - shop->workers), shop->worker_count);
  }
}

static void work_on(Workshop *shop, JobWorker *worker, Unit *unit) {
  const bool alone = worker->runner.alone = shop->alone;
  shop->busy++;
  if (worker->reads_disk) read_ahead(shop, worker);
  pthread_mutex_unlock(&shop->lock);
  pin_or_unpin(shop, worker);
  const Size size = draft_unit(&worker->runner, unit);
  if (size != SIZE_UNKNOWN) worker->reads_disk = read_ahead_pays(&worker->ahead);
  pthread_mutex_lock(&shop->lock);
  worker->jobs_done = 0;
  shop->busy--;
  hand_in(shop, unit, size, alone);
  if (alone != shop->alone || (!shop->busy && worker != shop->workers))
    pthread_cond_broadcast(&shop->for_workers);
}

static void *work(void *context) {
  JobWorker *worker = context;
  Workshop *shop = worker->shop;
  pthread_mutex_lock(&shop->lock);
  while (!is_over(shop)) {
    if (!may_start(shop, worker)) {
      if (is_hungry(shop)) pthread_cond_signal(&shop->for_caller);
      pthread_cond_wait(&shop->for_workers, &shop->lock);
      continue;
    }
    Unit *unit = take_unit(shop);
    machine_leave_openmp_place(); /* a job's team may have bound it again */
    if (unit) work_on(shop, worker, unit);
  }
  pthread_cond_broadcast(&shop->for_workers);
  if (--shop->working == 0) pthread_cond_signal(&shop->for_committer);
  pthread_mutex_unlock(&shop->lock);
  machine_unpin(worker->binding);
  return nullptr;
}

static bool on_progress(void *context, double done) {
  JobWorker *worker = context;
  worker->jobs_done = worker->runner.members_done + done;
  return !worker->shop->cancelled;
}

static void *commit(void *context) {
  Workshop *shop = context;
  pthread_mutex_lock(&shop->lock);
  while (shop->working || shop->drafted.first) {
    if (shop->working && 2 * shop->drafted.weight < shop->most_weight)
      wait_for(shop, &shop->for_committer, seconds_between_commits);
    Unit *units = unit_queue_take(&shop->drafted);
    if (!units) continue;
    pthread_mutex_unlock(&shop->lock);
    commit_units(units);
    pthread_mutex_lock(&shop->lock);
    for (Unit *next; units; units = next) {
      next = units->next;
      unit_queue_add(&shop->settled, units);
    }
    pthread_cond_signal(&shop->for_caller);
  }
  shop->all_settled = true;
  pthread_cond_signal(&shop->for_caller);
  pthread_mutex_unlock(&shop->lock);
  return nullptr;
}

/* ---- Starting and ending --------------------------------------------------------------------- */

static int64_t descriptor_limit(void) {
  struct rlimit limit;
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < INT32_MAX
             ? (int64_t)limit.rlim_cur
             : INT32_MAX;
}

/* Signals are left to the caller's own threads. */
static bool start_thread(pthread_t *thread, void *(*function)(void *), void *context,
                         Error *error) {
  sigset_t all, before;
  sigfillset(&all);
  sigdelset(&all, SIGSEGV), sigdelset(&all, SIGBUS), sigdelset(&all, SIGFPE);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const int cause = pthread_create(thread, nullptr, function, context);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return !cause || FAIL(error, GRAPHRUN_ERROR_MEMORY, "cannot start a thread: %s", strerror(cause));
}

static bool start_threads(Workshop *shop, Plans *plans, Error *error) {
  for (JobWorker *worker = shop->workers; worker < shop->workers + shop->worker_count; worker++) {
    worker->shop = shop;
    worker->runner.monitor = (graphrun_monitor){on_progress, worker};
    worker->runner.most_catalogs =
        (int)min64(descriptor_limit() / 4 / shop->worker_count, MOST_CATALOGS);
    if (!runner_open(&worker->runner, shop->jobs, plans, error) ||
        !(worker->started = start_thread(&worker->thread, work, worker, error)))
      return false;
    shop->working++;
  }
  return shop->has_committer = start_thread(&shop->committer, commit, shop, error);
}

Workshop *workshop_start(const Jobs *jobs, Plans *plans, int units, Error *error) {
  const bool always_alone = 2 * units <= plans->workers || plans->workers == 1;
  const int worker_count = always_alone ? 1 : (int)min64(plans->workers, units);
  Workshop *shop = allocate(sizeof *shop + (size_t)worker_count * sizeof(JobWorker), error);
  if (!shop) return nullptr;
  *shop = (Workshop){jobs,
                     worker_count,
                     (int)clamp64(descriptor_limit() / 8, 1, MOST_DRAFTS),
                     always_alone,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     PTHREAD_COND_INITIALIZER,
                     PTHREAD_COND_INITIALIZER,
                     PTHREAD_COND_INITIALIZER,
                     .alone = true};
  pthread_mutex_lock(&shop->lock);
  const bool started = start_threads(shop, plans, error);
  pthread_mutex_unlock(&shop->lock);
  if (started) return shop;
  workshop_dismiss(shop, &(Error){});
  return nullptr;
}

void workshop_cancel(Workshop *shop) {
  pthread_mutex_lock(&shop->lock);
  shop->cancelled = true;
  pthread_cond_broadcast(&shop->for_workers);
  pthread_mutex_unlock(&shop->lock);
}

bool workshop_dismiss(Workshop *shop, Error *error) {
  workshop_cancel(shop);
  for (JobWorker *worker = shop->workers; worker < shop->workers + shop->worker_count; worker++) {
    if (worker->started) pthread_join(worker->thread, nullptr);
    runner_close(&worker->runner);
  }
  if (shop->has_committer) pthread_join(shop->committer, nullptr);
  units_free(shop->deferred.first);
  units_free(shop->settled.first);
  const bool sound = shop->failure.status == GRAPHRUN_OK;
  if (!sound) *error = shop->failure;
  free(shop);
  return sound;
}

/* ---- The caller's side ----------------------------------------------------------------------- */

bool workshop_is_hungry(Workshop *shop) {
  pthread_mutex_lock(&shop->lock);
  const bool hungry = is_hungry(shop);
  pthread_mutex_unlock(&shop->lock);
  return hungry;
}

void workshop_give(Workshop *shop, int first, int end, bool last) {
  pthread_mutex_lock(&shop->lock);
  shop->next = first;
  shop->end = end;
  shop->closed = last;
  pthread_cond_broadcast(&shop->for_workers);
  pthread_mutex_unlock(&shop->lock);
}

bool workshop_collect(Workshop *shop, double seconds, Unit **units) {
  pthread_mutex_lock(&shop->lock);
  if (!shop->settled.first && !shop->all_settled && !is_hungry(shop))
    wait_for(shop, &shop->for_caller, seconds);
  if (shop->settled.first && shop->weight >= shop->most_weight)
    pthread_cond_broadcast(&shop->for_workers);
  shop->weight -= shop->settled.weight;
  *units = unit_queue_take(&shop->settled);
  for (const Unit *unit = *units; unit; unit = unit->next) shop->drafted_jobs -= jobs_run_in(unit);
  const bool goes_on = *units || !shop->all_settled;
  pthread_mutex_unlock(&shop->lock);
  return goes_on;
}

double workshop_work_in_hand(Workshop *shop) {
  pthread_mutex_lock(&shop->lock);
  double jobs = shop->drafted_jobs;
  for (int i = 0; i < shop->worker_count; i++) jobs += shop->workers[i].jobs_done;
  pthread_mutex_unlock(&shop->lock);
  return jobs;
}
