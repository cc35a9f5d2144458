/* A schedule is all that a run needs, worked out once for given layouts: stages with their
 * backends, kernels and windows, their order, and the memory that they use. */
#pragma once

#include <stdatomic.h>

#include "cluster/ranks.h"
#include "scheduler/fusion.h"
#include "scheduler/placement.h"
#include "scheduler/tiling.h"

/* What the caller lets a run use. */
typedef struct Resources {
  int threads;    /* 0: the machine's */
  int64_t memory; /* 0: half of what is free */
  graphrun_compile compile;
  bool pin_threads;
  BackendSet backends; /* that the caller named, or none */
  const Ranks *ranks;  /* to split the work among, or null */
} Resources;

/* A stage, ready to run. */
typedef struct Pass {
  const Stage *stage;
  Placement placement;
  Kernel *kernel;
  bool on_device;
  bool repeatable; /* a task is one window, in memory: only its addresses change from run to run */
  bool may_stop;   /* one task may settle its one fold, and so spare the others */
  bool may_turn;   /* its tasks may be taken backwards, and a thread has several */
  Tiling tiling;
  Range
      share; /* of its tasks: all, unless the schedule is split or another pass leads its convoy */
  int convoy_end; /* the first later pass that is not in its convoy: see convoys.h */
  int after;      /* it starts once this many passes, from the first, are complete */
  int threads;    /* worth giving it */
  /* Passes that it does not wait for as a whole, but task by task; and whether it is one. */
  int *leaders, leader_count;
  bool leads;
  double nanoseconds;
  size_t *buffers; /* by access: where its buffer is in a worker's memory */
} Pass;

/* Each backend has workers of its own, so that stages on different ones run at the same time. */
typedef struct Crew {
  int first, count;
} Crew;

enum { IDLE_WORKSPACES = 32 };

typedef struct Split Split;
typedef struct Workspace Workspace;

typedef struct Schedule {
  const Graph *graph;
  Pass *passes;
  int pass_count;
  const Split *split; /* among ranks, or null */
  int threads;        /* of all the crews */
  bool pins, uses_devices;
  bool sprints;      /* it is too short for a queue to pay: see sprint.c */
  bool only_decides; /* its first pass `may_stop`, and the others are small */
  int endpoint_count;
  double nanoseconds;
  size_t *temporaries; /* by index: where each is in a workspace */
  size_t temporary_bytes, worker_bytes;
  bool spills;             /* the temporaries exceed the memory budget, and go to disk */
  int most_accesses, rank; /* of any stage */
  char apart[64];          /* every run writes idle[0], and its helpers read the fields above */
  _Atomic(Workspace *) idle[IDLE_WORKSPACES];

  Crew crews[BACKEND_COUNT];
  Residence residence;
  size_t device_bytes;         /* of the temporaries that are resident */
  struct Schedule *after_fork; /* the same without devices, if it has some and can do without */
} Schedule;

/* Fails through the program's arena, which owns the schedule; call schedule_release either way. */
void schedule_build(Schedule *schedule, const Graph *graph, const Lowered *lowered, Layouts layouts,
                    Resources resources);
void schedule_release(Schedule *schedule);
