/* One task: brings each window's operands into memory, runs the kernel, and sends its results on.
 */
#pragma once

#include "scheduler/run.h"

typedef struct Task {
  Run *run;
  Worker *worker;
  const Pass *pass;
  const Stage *stage;
  Trace *trace;
  int pass_number;
  int64_t number;
  Window box;
  bool keeps_totals; /* from window to window of a chunk */
  /* In a stage that folds, in elements: totals are [outer axes][lane][inner axes]. */
  int64_t total_strides[MAX_RANK], lane_stride, outer_totals;
} Task;

/* Notes in the trace what the worker has done since `start`. */
static inline void trace_task(const Task *task, const char *action, int64_t start) {
  if (!task->trace) return;
  const int worker = (int)(task->worker - task->run->workspace->workers);
  trace_record(task->trace,
               (Span){"worker", worker, task->pass_number, action, start, trace_now(task->trace)});
}

static inline char *buffer_of(const Task *task, int access) {
  return task->worker->memory + task->pass->buffers[access];
}

static inline int64_t offset_at(const Window *window, const int64_t *strides) {
  int64_t offset = 0;
  for (int axis = 0; axis < window->rank; axis++)
    offset += window->axes[axis].start * strides[axis];
  return offset;
}

/* Where the result of a window's first chunk goes. */
static inline int64_t chunk_offset(const Task *task, const Access *access, const Window *window) {
  const int axis = task->stage->fold_axis;
  const int64_t start = window->axes[axis].start, chunk = start / task->stage->fold_chunk;
  return offset_at(window, access->strides) + (chunk - start) * access->strides[axis];
}

/* operands.c: describes a window in the worker's `work`, and reads what is streamed. */
bool bind_operands(const Task *task, const Window *window);
bool write_buffers(const Task *task);
bool write_extracted(const Task *task, int64_t count);

/* totals.c: the running totals of a chunk. */
void start_totals(Task *task);
void finish_totals(const Task *task);
/* Whether they decide a pass that `may_stop`. */
bool totals_settle(const Task *task);
