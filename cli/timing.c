#include "cli/timing.h"

#include <stdlib.h>
#include <time.h>

enum { FEWEST_SAMPLES = 3, MOST_SAMPLES = 64 };

double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* The mean time of as many calls as fill `duration`. They go in batches, since a short call costs
 * little more than reading the clock. */
static bool take_sample(bool (*call)(void *), void *context, double duration, double *sample) {
  const double start = seconds_now();
  long calls = 0;
  double elapsed;
  do {
    for (const long end = calls + calls / 4 + 1; calls < end; calls++)
      if (!call(context)) return false;
    elapsed = seconds_now() - start;
  } while (elapsed < duration);
  *sample = elapsed / (double)calls;
  return true;
}

static int compare_doubles(const void *a, const void *b) {
  const double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

bool median_seconds(bool (*call)(void *context), void *context, double duration, double *median) {
  double samples[MOST_SAMPLES];
  size_t count = 0;
  const double deadline = seconds_now() + duration;
  while (count < FEWEST_SAMPLES || (count < MOST_SAMPLES && seconds_now() < deadline))
    if (!take_sample(call, context, duration / MOST_SAMPLES, &samples[count++])) return false;
  qsort(samples, count, sizeof *samples, compare_doubles);
  *median = samples[count / 2];
  return true;
}
