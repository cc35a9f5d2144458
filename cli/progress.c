#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "cli/signals.h"
#include "cli/timing.h"

#define ERASE_LINE "\r\033[K"

static const double first_update_seconds = 0.5, update_seconds = 0.1;

static void show(double done, double elapsed, const char *note) {
  static const char full[] = "==============================";
  const int width = (int)sizeof full - 1;
  const long left = (long)(elapsed * (1 - done) / done + 1);
  fprintf(stderr, ERASE_LINE "[%-*.*s] %3d%%  %ld:%02ld left%s", width, (int)(done * width), full,
          (int)(done * 100), left / 60, left % 60, note);
}

bool progress_update(void *context, double done) {
  Progress *progress = context;
  const double now = seconds_now();
  if (progress->wanted && done > 0 && now >= progress->next_update) {
    show(done, now - progress->start, progress->note);
    progress->shown = true;
    progress->next_update = now + update_seconds;
  }
  return !signals_stop_requested();
}

graphrun_monitor progress_start(Progress *progress, bool quiet) {
  const double now = seconds_now();
  *progress = (Progress){.wanted = !quiet && isatty(STDERR_FILENO),
                         .start = now,
                         .next_update = now + first_update_seconds};
  signals_defer_stop();
  return (graphrun_monitor){progress_update, progress};
}

void progress_finish(Progress *progress) {
  if (progress->shown) fputs(ERASE_LINE, stderr);
  progress->shown = false;
}
