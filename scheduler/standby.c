#include "scheduler/standby.h"

#include <linux/futex.h>
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SECONDS_TO_LINGER 0.002

enum { CACHE_LINE = 64, SPINS_BETWEEN_YIELDS = 512 };

/* The fields of `door`: how many helpers are inside, whether more may enter, and which job it is.
 */
enum { INSIDE = (1 << 13) - 1, OPEN = 1 << 13, NEXT_JOB = 1 << 14 };

/* One cache line, since each that changes hands costs a short run a tenth of a microsecond. */
static struct {
  alignas(CACHE_LINE) _Atomic uint32_t door;
  atomic_int team;
  void (*work)(void *context, int number);
  void *context;
} job;

static alignas(CACHE_LINE) atomic_bool taken;
static alignas(CACHE_LINE) atomic_bool asleep;
static alignas(CACHE_LINE) atomic_bool leaving;
static bool started; /* under `taken` */

/* Yields now and then, in case the thread that is waited for needs this very core. */
static bool pause_or_yield(unsigned spins) {
  if (spins % SPINS_BETWEEN_YIELDS == 0) return sched_yield() == 0;
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
  return false;
}

static void help(uint32_t door, int number) {
  for (const uint32_t wanted = door & ~INSIDE; (door & ~INSIDE) == wanted;)
    if (atomic_compare_exchange_weak(&job.door, &door, door + 1)) {
      if (number < job.team) job.work(job.context, number);
      atomic_fetch_sub_explicit(&job.door, 1, memory_order_release);
      return;
    }
}

/* The first helper decides when all leave: once jobs have stopped coming, or want a larger team. */
static void stand_by(int number, int team) {
  uint32_t served = 0;
  double idle_since = 0;
  for (unsigned spins = 1; !atomic_load_explicit(&leaving, memory_order_relaxed); spins++) {
    const uint32_t door = atomic_load_explicit(&job.door, memory_order_acquire);
    if ((door & OPEN) && (door & ~INSIDE) != served) {
      served = door & ~INSIDE, idle_since = 0, spins = 0;
      if (number == 1 && job.team > team)
        leaving = true;
      else
        help(door, number);
    } else if (pause_or_yield(spins) && number == 1) {
      if (idle_since == 0) idle_since = omp_get_wtime();
      if (omp_get_wtime() - idle_since > SECONDS_TO_LINGER) leaving = true;
    }
  }
}

static void *host(void *unused) {
  for (;;) {
    const int team = job.team;
    leaving = false;
#pragma omp parallel num_threads(team - 1)
    stand_by(1 + omp_get_thread_num(), team);
    const uint32_t last = job.door & -NEXT_JOB;
    asleep = job.team <= team;
    for (uint32_t door; asleep && ((door = job.door) & -NEXT_JOB) == last;)
      syscall(SYS_futex, &job.door, FUTEX_WAIT_PRIVATE, door, NULL);
    asleep = false;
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
  const bool created = pthread_create(&thread, NULL, host, NULL) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  return created && pthread_detach(thread) == 0;
}

bool standby_run(void (*work)(void *context, int number), void *context, int team) {
  if (atomic_exchange_explicit(&taken, true, memory_order_acquire)) return false;
  job.work = work, job.context = context;
  atomic_store_explicit(&job.team, team, memory_order_relaxed);
  const bool ready = started = started || start_host();
  if (ready) {
    job.door += NEXT_JOB + OPEN;
    if (asleep) syscall(SYS_futex, &job.door, FUTEX_WAKE_PRIVATE, 1);
    work(context, 0);
    job.door -= OPEN;
    for (unsigned spins = 1; job.door & INSIDE; spins++) pause_or_yield(spins);
  }
  atomic_store_explicit(&taken, false, memory_order_release);
  return ready;
}
