/* A unit on its way: from a worker, through the disk, to the report. */
#pragma once

#include "batch/jobs.h"
#include "core/tensor_io.h"

/* What has become of one job. */
typedef struct Fate {
  graphrun_job_state state;
  Status status;
  char *message;               /* if it failed; null if there was no memory even for that */
  graphrun_summary *summaries; /* by output, or null */
  Buffer folder, record;       /* where its record goes, and the line; both empty if it has none */
  bool has_sidecars;           /* so its output is not yet whole when that gets its name */
} Fate;

typedef struct Unit Unit;

struct Unit {
  Unit *next;
  int first, count;
  int weight; /* what it holds until it is reported, in small files */
  int output_count;
  Sink **sinks; /* by job and output, finished but not committed; some are null */
  Fate fates[];
};

/* The one that starts with job `first`. Null on failure. */
Unit *unit_create(const Jobs *jobs, int first, Error *error);
/* Frees those that follow it too. */
void units_free(Unit *units);

static inline int unit_sink_count(const Unit *unit) {
  return unit->count * unit->output_count;
}

/* What was not committed leaves no trace. */
void unit_close_sinks(Unit *unit);
void fate_fail(Fate *fate, const Error *error);
/* Fails every job that is in this state, and closes the sinks. */
void unit_fail(Unit *unit, graphrun_job_state state, const Error *error);

/* All zeros is an empty one. */
typedef struct UnitQueue {
  Unit *first, *last;
  int weight;
} UnitQueue;

void unit_queue_add(UnitQueue *queue, Unit *unit);
/* Null if it is empty. */
Unit *unit_queue_pop(UnitQueue *queue);
/* Leaves it empty. */
Unit *unit_queue_take(UnitQueue *queue);
