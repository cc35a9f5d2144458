/* Lets other threads and signal handlers run while the library works. */
#pragma once

#include "python/numpy_api.h"

/* All zeros is a thread that holds the GIL. */
typedef struct Watch {
  PyThreadState *released; /* null while the GIL is held */
  double next_check;       /* for signals, in seconds */
  bool interrupted;        /* a handler has raised an exception, which is still set */
} Watch;

static inline void watch_release_gil(Watch *watch) {
  if (!watch->released) watch->released = PyEval_SaveThread();
}

static inline void watch_take_gil(Watch *watch) {
  if (watch->released) PyEval_RestoreThread(watch->released);
  watch->released = nullptr;
}

/* A graphrun_monitor's `progress`. It leaves the GIL released, so a run that only looked small, as
 * the sum of an outer product does, stalls no other thread either. */
bool watch_progress(void *context, double done);
