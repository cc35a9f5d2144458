/* Fails each allocation and each system call of some work in turn, once and then for good.
 *
 * Each time, the work must either give just what it gives undisturbed, or fail with a message that
 * names the cause and leave the working folder as it was. It must keep no descriptor or mapping,
 * and under the sanitizers no memory. */
#pragma once

#include "include/graphrun.h"

typedef struct Sweep {
  /* Its whole result goes to files in the working folder. */
  graphrun_status (*work)(const void *context, graphrun_error *error);
  const void *context;
  bool spares_libraries; /* their allocations, for one that aborts when it gets no memory */
  bool reads_streams;    /* which may also end early */
  bool commits_in_steps; /* a failure may leave some of the new files, as long as each is whole */
} Sweep;

void sweep(Sweep sweep);
