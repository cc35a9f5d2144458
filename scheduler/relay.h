/* Passes over one space, on different backends, hand windows along: a follower starts each task
 * once its leaders have finished those that cover it, so a chain keeps both backends busy. */
#pragma once

#include "scheduler/workspace.h"

/* Whether the leader writes, at each point, just what the follower's load reads there. */
bool relay_is_possible(const Pass *leader, const Pass *follower, const Access *load);

/* The `finished` flag of a task that this one must still wait for, or null. */
_Atomic int64_t *relay_obstacle(const Schedule *schedule, const Workspace *workspace, int pass,
                                int64_t task);
