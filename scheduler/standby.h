/* An OpenMP team that stands by between runs.
 *
 * A caller that opened a parallel region itself would pay two barriers, which cost a run in the
 * cache a third of its time, and would wait a whole time slice for any thread that the system has
 * set aside. So the region is opened by a thread of the library's own, and stays open while runs
 * keep coming. The caller starts at once, and waits only for those that came to help. */
#pragma once

#include <stdbool.h>

/* Calls `work` with number 0, and meanwhile with each number below `team` whose thread is there in
 * time; so any one call must be able to do it all. False, having done nothing, if the team is
 * taken or cannot be started. Not for a forked child. */
bool standby_run(void (*work)(void *context, int number), void *context, int team);
