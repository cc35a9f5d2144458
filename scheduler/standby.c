#include "scheduler/standby.h"

#include <linux/futex.h>
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "scheduler/topology.h"

constexpr double SECONDS_TO_LINGER = 0.002;

enum {
  CACHE_LINE = 64,
  SPINS_BETWEEN_YIELDS = 512,
  LARGEST_TEAM = 1024,
  NANOSECONDS_OF_FIRST_NAP = 100000
};

/* A cache line that changes hands costs a short run a quarter of a microsecond. So a job goes out
 * in one line that only the caller writes, and each helper answers in one of its own. */
static struct {
  alignas(CACHE_LINE) _Atomic uint64_t call; /* the job's serial number, and below it its team */
  _Atomic uint32_t bell;                     /* what the host sleeps on */
  TeamJob job;
} board;

enum { SERIAL = 2 * LARGEST_TEAM, AT_WORK = 1 };

/* The serial number of the last job whose share is done, or is AT_WORK. */
static struct {
  alignas(2 * CACHE_LINE) _Atomic uint64_t state; /* lines are fetched in pairs */
  atomic_bool idling; /* is written only to take the line back before it is needed */
} shares[LARGEST_TEAM];

static alignas(CACHE_LINE) atomic_bool taken;
static alignas(CACHE_LINE) atomic_bool asleep;
static alignas(CACHE_LINE) atomic_bool leaving;
static bool started; /* under `taken` */
static bool forked;

static void note_fork(void) {
  forked = true;
}

[[gnu::constructor]] static void watch_for_forks(void) {
  pthread_atfork(nullptr, nullptr, note_fork);
}

bool team_lost_to_fork(void) {
  return forked;
}

/* Yields now and then, in case the thread that is waited for needs this very core. */
static bool pause_or_yield(unsigned spins) {
  if (spins % SPINS_BETWEEN_YIELDS == 0) return sched_yield() == 0;
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
  return false;
}

/* Does a share of the job, unless another thread has claimed it. */
static void try_share(uint64_t serial, int number) {
  _Atomic uint64_t *state = &shares[number].state;
  uint64_t found = atomic_load_explicit(state, memory_order_relaxed);
  if (found >= serial || !atomic_compare_exchange_strong(state, &found, serial + AT_WORK)) return;
  board.job.work(&board.job, number);
  atomic_store_explicit(state, serial, memory_order_release);
}

static int team_of(uint64_t call) {
  return (int)(call % SERIAL);
}

/* The first helper decides when all leave: once jobs have stopped coming, or want a larger team. */
static void stand_by(int number, int team) {
  uint64_t served = 0;
  double idle_since = 0;
  machine_leave_openmp_place();
  for (unsigned spins = 1; !atomic_load_explicit(&leaving, memory_order_relaxed); spins++) {
    if (spins % 8 == 0) atomic_store_explicit(&shares[number].idling, true, memory_order_relaxed);
    const uint64_t call = atomic_load_explicit(&board.call, memory_order_acquire);
    if (call != served) {
      served = call, idle_since = 0, spins = 0;
      if (number == 1 && team_of(call) > team)
        leaving = true;
      else if (number < team_of(call))
        try_share(call - call % SERIAL, number);
    } else if (pause_or_yield(spins) && number == 1) {
      if (idle_since == 0) idle_since = omp_get_wtime();
      if (omp_get_wtime() - idle_since > SECONDS_TO_LINGER) leaving = true;
    }
  }
}

static void sleep_until_called(int team) {
  const uint32_t bell = board.bell;
  const uint64_t last = board.call;
  asleep = team_of(last) <= team;
  /* A caller does not wait for its call to be seen, and so may just have missed `asleep`. */
  const struct timespec *nap = &(struct timespec){0, NANOSECONDS_OF_FIRST_NAP};
  for (; asleep && board.call == last; nap = nullptr)
    syscall(SYS_futex, &board.bell, FUTEX_WAIT_PRIVATE, bell, nap);
  asleep = false;
}

static atomic_bool in_openmp, exiting;

/* Not inlined, since Clang calls its runtime at the start of a function that has a region. */
[[gnu::noinline]] static void open_region(int team) {
#pragma omp parallel num_threads(team - 1)
  stand_by(1 + omp_get_thread_num(), team);
}

#ifdef KMP_VERSION_MAJOR
/* LLVM's runtime shuts down at exit, and a thread that is still in it then crashes. */
[[gnu::destructor]] static void leave_openmp(void) {
  if (forked || atomic_exchange(&taken, true)) return;
  exiting = true;
  leaving = true;
  while (in_openmp) sched_yield();
}
#endif

static void *host(void *unused) {
  for (;;) {
    const int team = team_of(board.call);
    leaving = false;
    in_openmp = true;
    if (!exiting) open_region(team);
    in_openmp = false;
    sleep_until_called(team);
  }
  return unused;
}

/* Signals meant for the process go to the program's own threads. */
static bool start_host(void) {
  sigset_t blocked, previous;
  pthread_t thread;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGBUS);
  sigdelset(&blocked, SIGSEGV);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  const bool created = pthread_create(&thread, nullptr, host, nullptr) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return created && pthread_detach(thread) == 0;
}

static uint64_t post(const TeamJob *job) {
  static uint64_t serial; /* under `taken` */
  board.job = *job;
  atomic_store_explicit(&board.call, (serial += SERIAL) + (uint64_t)job->team,
                        memory_order_release);
  if (asleep && atomic_exchange(&asleep, false)) {
    board.bell++;
    syscall(SYS_futex, &board.bell, FUTEX_WAKE_PRIVATE, 1);
  }
  return serial;
}

static void finish_shares(uint64_t serial, int team) {
  for (int number = 2; number < team; number++) __builtin_prefetch(&shares[number]);
  for (int number = 1; number < team; number++) try_share(serial, number);
  for (int number = 1; number < team; number++)
    for (unsigned spins = 1; shares[number].state != serial; spins++) pause_or_yield(spins);
}

bool standby_run(const TeamJob *job) {
  if (forked || job->team > LARGEST_TEAM ||
      atomic_exchange_explicit(&taken, true, memory_order_acquire))
    return false;
  const uint64_t serial = post(job);
  const bool ready = started = started || start_host();
  if (ready) {
    job->work(job, 0);
    finish_shares(serial, job->team);
  }
  atomic_store_explicit(&taken, false, memory_order_release);
  return ready;
}
