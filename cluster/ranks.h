/* The processes of one launch, and what they can do together. Unless a call names another rank, all
 * must make it, in the same order, on the thread that joined. A failure of the network ends them
 * all.
 */
#pragma once

#include "core/error.h"

typedef struct graphrun_ranks Ranks;

typedef struct RankMethods {
  /* Returns once all have called it. Unlike the rest, it waits without keeping a core busy. */
  void (*meet)(const Ranks *ranks);
  void (*broadcast)(const Ranks *ranks, int root, void *data, size_t size);
  /* Leaves in each place the least value that any rank has there. */
  void (*take_least)(const Ranks *ranks, int64_t *values, int count);
  /* Leaves each bit set that any rank has set. */
  void (*merge_bits)(const Ranks *ranks, void *data, size_t size);

  /* These two are between one rank and another. */
  void (*send)(const Ranks *ranks, int to, const void *data, size_t size);
  /* The size of a message and its sender, or -1 if none has come. */
  int64_t (*poll)(const Ranks *ranks, int *from, void *data, size_t capacity);

  void (*leave)(Ranks *ranks); /* and frees them */
} RankMethods;

struct graphrun_ranks {
  const RankMethods *methods;
  int number, count;
  int number_on_host, count_on_host;
  int cpu_sharers; /* this rank, and those that may run on any of its CPUs */
  /* This rank's share of its host, and the least share that any rank has. */
  graphrun_machine own, common;
};

/* Whether every rank has succeeded. If not, each gets the error of the first that failed. `ranks`
 * may be null, for a process on its own. */
bool ranks_agree(const Ranks *ranks, bool succeeded, Error *error);
bool ranks_all_have(const Ranks *ranks, uint64_t value);

/* Sleeps between two polls: a little, and longer as the tries go on. */
void ranks_pause(int tries);
