/* An OpenMP team that stands by between runs.
 *
 * A caller that opened a parallel region itself would pay two barriers, which cost a run in the
 * cache a third of its time, and would wait a whole time slice for any thread that the system has
 * set aside. So the region is opened by a thread of the library's own, and stays open while runs
 * keep coming. The caller starts at once, and waits only for those that came to help. */
#pragma once

/* Passes that need nothing of each other. */
typedef struct Lap {
  int first, end;
  bool backwards;
} Lap;

typedef struct TeamJob {
  void (*work)(const struct TeamJob *job, int number);
  void *context;
  int team;
  Lap lap; /* this travels with the call, where the context would have to be fetched */
} TeamJob;

/* Calls `work` once for each number below `team`, on that number's thread if it is there in time,
 * and otherwise on the caller's, after number 0. False, having done nothing, if the team is taken
 * or cannot be started, and in a forked child. */
bool standby_run(const TeamJob *job);

/* libgomp's threads do not survive a fork, and a child that asks for them hangs. */
bool team_lost_to_fork(void);
