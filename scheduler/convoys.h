/* What follows a fold often needs only the totals of its own row: the division of a mean, or the
 * rest of a softmax. Such passes form a convoy. They are cut into the same tasks, and a worker
 * takes a task through all of them, so nobody waits and the rows come from memory once. */
#pragma once

#include "scheduler/schedule.h"

/* Takes passes for the CPU, with their threads and tilings, and changes those of each convoy.
 * `buffer_bytes` is as for tiling_choose. */
void convoys_form(Schedule *schedule, const Machine *machine, int threads, int64_t buffer_bytes);

/* Whether another pass of its convoy leaves an access's elements in the cache, or wants them there.
 */
bool convoy_shares(const Schedule *schedule, const Pass *pass, int access);

/* Once every pass has its kernel and its `after`: hands each convoy's work to its first pass. */
void convoys_close_up(Schedule *schedule);
