#include "core/fork_gate.h"

#include <pthread.h>
#include <time.h>

/* Before glibc 2.36, a library that is being loaded may itself be waiting for the fork. */
enum { SECONDS_TO_WAIT = 10 };

static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static thread_local int depth;
static thread_local bool has_closed;

void fork_gate_enter(void) {
  if (depth++ == 0) pthread_rwlock_rdlock(&gate);
}

void fork_gate_leave(void) {
  if (--depth == 0) pthread_rwlock_unlock(&gate);
}

static void close_gate(void) {
  const struct timespec deadline = {time(nullptr) + SECONDS_TO_WAIT};
  has_closed = depth == 0 && pthread_rwlock_timedwrlock(&gate, &deadline) == 0;
}

static void open_in_parent(void) {
  if (has_closed) pthread_rwlock_unlock(&gate);
}

/* The child's thread has another id, so it could not unlock it. */
static void open_in_child(void) {
  gate = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  if (depth) pthread_rwlock_rdlock(&gate);
}

[[gnu::constructor]] static void watch_for_forks(void) {
  pthread_atfork(close_gate, open_in_parent, open_in_child);
}
