/* The memory of one run. A schedule keeps those of finished runs, so a warm one allocates nothing.
 */
#pragma once

#include "scheduler/schedule.h"

enum { WORKSPACE_ALIGNMENT = 64 };

/* One worker's share of a pass's tasks. Others take from it once their own is empty. */
typedef struct Queue {
  alignas(WORKSPACE_ALIGNMENT) _Atomic int64_t next;
  int64_t start, end;
} Queue;

typedef struct PassState {
  alignas(WORKSPACE_ALIGNMENT) _Atomic int64_t unfinished; /* tasks */
  _Atomic int64_t extract_turn;                            /* the task whose elements come next */
  alignas(WORKSPACE_ALIGNMENT) Queue *queues;              /* these are only read, at every task */
  int queue_count;
  bool backwards;            /* each queue gives its tasks from the last to the first */
  _Atomic int64_t *finished; /* by task, if the pass leads another: 0 or 1 */
} PassState;

typedef struct Worker {
  alignas(WORKSPACE_ALIGNMENT) char *memory; /* a kernel's scratch, and then the pass's buffers */
  const Pass *pass;                          /* that used it last */
  const Pass *walked;                        /* whose window `work` still describes, or null */
  int64_t walked_task;
  Work work;
  Window *held;       /* by access: the region that its buffer holds */
  bool holds_regions; /* false when a pass or a run starts */
  int64_t unshed;     /* elements since it last shed the pages of spilled temporaries */
  Error error;
} Worker;

typedef struct Mapping {
  void *at;
  size_t bytes;
} Mapping;

struct Workspace {
  Mapping own, temporaries;
  PassState *passes;
  Worker *workers;
  struct Run *posted; /* for a sprint: the run as its helpers see it */
  struct Endpoint *endpoints;
};

Workspace *workspace_take(Schedule *schedule, Error *error);
void workspace_return(Schedule *schedule, Workspace *workspace);
/* After a task: now and then lets go of the spilled pages, which the file keeps. */
void workspace_shed_pages(const Workspace *workspace, Worker *worker, const Window *task);
void workspace_free(Workspace *workspace);
