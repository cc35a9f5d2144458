/* One run in progress: the state that the executor's files share. */
#pragma once

#include "scheduler/executor.h"
#include "scheduler/workspace.h"

/* A fault's place: its pass, then its position in that pass's space, in C order. */
typedef struct FaultPlace {
  int pass;
  int64_t position;
} FaultPlace;

typedef struct Run {
  const Schedule *schedule;
  Workspace *workspace;
  const Endpoint *inputs;
  Endpoint *results;
  const graphrun_monitor *monitor;
  Error *error;
  atomic_bool stopped; /* failed or cancelled: `error` says which */
  atomic_bool faulted;
  atomic_int settled;       /* one more than the latest pass that `may_stop` and has */
  atomic_flag lock;         /* of `fault` */
  FaultPlace fault;         /* the lowest so far */
  uint64_t number;          /* set only if it uses devices */
  bool in_crews;            /* each worker keeps to the passes of one backend */
  int first_pass, end_pass; /* that the team is at */
  DeviceMemory *resident;   /* temporaries, borrowed in its stream */
} Run;

/* executor.c */
/* The first failure of a run is the one that it reports. */
void run_stop(Run *run, const Error *error);
/* Waits for a counter to reach a value; false if the run stops first. */
bool run_await(Run *run, _Atomic int64_t *counter, int64_t value);

/* That of the stages which touch resident arrays. */
void *run_stream(const Run *run);

/* Readies every pass, for the team then to take some of them, in order. */
void queue_tasks(Run *run);
void run_passes(Run *run, int first, int end);

/* lockstep.c: runs a schedule that is split. Every rank gets the same outcome. */
bool run_in_lockstep(Run *run);

/* task.c */
void run_task(Run *run, Worker *worker, int pass, int64_t number);
/* Whether the first few elements settle the first pass, which `may_stop`. */
bool settles_at_once(Run *run);
void run_tasks(Run *run, Worker *worker, int pass, Range tasks, bool backwards);
/* Whether to take a pass's tasks backwards this time. Each time that data outgrows the caches, the
 * direction turns, so that a pass starts with what the last one left in them. */
static inline bool turns_round(const Pass *pass) {
  extern thread_local bool went_backwards;
  return pass->may_turn && (went_backwards = !went_backwards);
}

/* The memory of an array that is not streamed: on the device, if it is resident. */
static inline char *run_memory(const Run *run, const Array *array) {
  switch (array->role) {
  case ARRAY_INPUT: return run->inputs[array->index].data;
  case ARRAY_RESULT: return run->results[array->index].data;
  case ARRAY_CONSTANT: return (char *)array->constant;
  default: break;
  }
  void *block = residence_holds(&run->schedule->residence, array) ? (void *)run->resident
                                                                  : run->workspace->temporaries.at;
  return (char *)block + run->schedule->temporaries[array->index];
}

/* operands.c: of an input that is streamed. */
Source *run_source(const Run *run, const Array *array);

/* sprint.c: runs a schedule that `sprints`. */
void sprint(Run *run);

/* explain.c: says what went wrong at `run->fault`, in `run->error`. */
void explain_fault(Run *run);
