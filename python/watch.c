#include "python/watch.h"

#include <time.h>
#include <unistd.h>

/* Prompt to a person, yet long beside the 5 ms for which a busy thread keeps the GIL. */
static const double SECONDS_BETWEEN_CHECKS = 0.05;

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool check_is_due(Watch *watch) {
  const double now = seconds_now();
  if (now < watch->next_check) return false;
  const bool has_just_begun = watch->next_check == 0;
  watch->next_check = now + SECONDS_BETWEEN_CHECKS;
  /* Handlers run on the main thread only. A daemon thread that asked for the GIL while Python
   * exits would be ended here, in the midst of the library's workers. */
  return !has_just_begun && gettid() == getpid();
}

bool watch_progress(void *context, double) {
  Watch *watch = context;
  if (!watch->interrupted && check_is_due(watch)) {
    watch_take_gil(watch);
    watch->interrupted = PyErr_CheckSignals() < 0;
  }
  watch_release_gil(watch);
  return !watch->interrupted;
}
