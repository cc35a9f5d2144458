/* The plans of a batch, shared by its workers: one for each set of input types and params. */
#pragma once

#include <pthread.h>

#include "api/plan.h"
#include "batch/job.h"

typedef struct KeptPlan KeptPlan;

typedef struct Plans {
  pthread_mutex_t lock;
  const Graph *graph;
  graphrun_options options; /* with the whole batch's threads and memory filled in */
  bool has_budget;          /* that the caller set */
  int workers;
  bool *unwanted; /* as in a plan's bindings */
  KeptPlan *kept;
  int capacity;
  uint64_t clock;
  _Atomic int64_t work; /* so far, in nanoseconds for each stage */
  atomic_bool compiled;
} Plans;

/* Close them whether or not this succeeds. */
bool plans_open(Plans *plans, const Jobs *jobs, const graphrun_options *options, bool summarise,
                Error *error);
void plans_close(Plans *plans);

/* A plan for a job that runs `alone`, or else beside others on one thread and a share of the
 * memory. Null on failure. A worker holds one at a time, and gives it back. */
Plan *plans_take(Plans *plans, const Job *job, bool alone, Catalogs *catalogs, Error *error);
void plans_give_back(Plans *plans, Plan *plan);

/* The bytes of a plan's inputs and outputs. */
double plan_bytes(const Plan *plan);

/* A large unit is better split into windows than run beside others. */
typedef enum Size { SIZE_UNKNOWN, SIZE_SMALL, SIZE_LARGE } Size;
Size plans_size_of(const Plans *plans, double bytes);

void plans_count_run(Plans *plans, const Schedule *schedule);

/* A hash of what a job's plan depends on, apart from the types of its inputs. */
uint64_t plans_settings_key(const Job *job, bool alone);
