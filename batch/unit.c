#include "batch/unit.h"

#include <stdlib.h>
#include <string.h>

Unit *unit_create(const Jobs *jobs, int first, Error *error) {
  const int count = jobs_unit_end(jobs, first) - first;
  if ((int64_t)count * jobs->output_count > INT32_MAX) {
    error_format(error, GRAPHRUN_ERROR_USAGE, "too many outputs go into one file");
    return nullptr;
  }
  const size_t each = sizeof(Fate) + (size_t)jobs->output_count * sizeof(Sink *);
  Unit *unit = allocate(sizeof *unit + (size_t)count * each, error);
  if (!unit) return nullptr;
  *unit = (Unit){nullptr, first, count, 1, jobs->output_count, (Sink **)(unit->fates + count)};
  for (int i = 0; i < count; i++)
    if (jobs->flags[first + i] & JOB_UP_TO_DATE) unit->fates[i].state = GRAPHRUN_JOB_SKIPPED;
  return unit;
}

void units_free(Unit *units) {
  for (Unit *unit = units, *next; unit; unit = next) {
    next = unit->next;
    unit_close_sinks(unit);
    for (Fate *fate = unit->fates; fate < unit->fates + unit->count; fate++) {
      free(fate->message);
      free(fate->summaries);
      buffer_free(&fate->folder);
      buffer_free(&fate->record);
    }
    free(unit);
  }
}

void unit_close_sinks(Unit *unit) {
  for (Sink **sink = unit->sinks; sink < unit->sinks + unit_sink_count(unit); *sink++ = nullptr)
    if (*sink) (*sink)->methods->close(*sink);
}

void fate_fail(Fate *fate, const Error *error) {
  fate->state = GRAPHRUN_JOB_FAILED;
  fate->status = error->status;
  fate->message = strdup(error->message);
  fate->record.size = 0;
}

void unit_fail(Unit *unit, graphrun_job_state state, const Error *error) {
  for (Fate *fate = unit->fates; fate < unit->fates + unit->count; fate++) {
    if (fate->state == state) fate_fail(fate, error);
    fate->record.size = 0;
  }
  unit_close_sinks(unit);
}

void unit_queue_add(UnitQueue *queue, Unit *unit) {
  unit->next = nullptr;
  *(queue->last ? &queue->last->next : &queue->first) = unit;
  queue->last = unit;
  queue->weight += unit->weight;
}

Unit *unit_queue_pop(UnitQueue *queue) {
  Unit *unit = queue->first;
  if (!unit) return nullptr;
  *queue =
      (UnitQueue){unit->next, unit->next ? queue->last : nullptr, queue->weight - unit->weight};
  unit->next = nullptr;
  return unit;
}

Unit *unit_queue_take(UnitQueue *queue) {
  Unit *units = queue->first;
  *queue = (UnitQueue){};
  return units;
}
