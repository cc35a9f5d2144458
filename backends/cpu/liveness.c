#include "backends/cpu/liveness.h"

static int result_count(const Stage *stage, const Step *step) {
  return step->kind == STEP_SPLIT ? stage->accesses[step->source].lanes : 1;
}

static int use_count(const Stage *stage, const Step *step) {
  if (step->kind == STEP_JOIN) return 1 + joined_lanes(stage, step);
  return step->kind == STEP_SPLIT ? result_count(stage, step) + 1 : 1 + MAX_OPERANDS;
}

typedef enum Use { USE_NONE, USE_READ, USE_WRITE } Use;

/* What first becomes of a cursor's elements, from step `first` on. */
static Use use_by_steps(const CpuKernel *kernel, int cursor, int first) {
  const Steps *steps = &kernel->steps;
  for (const Step *step = steps->steps + first; step < steps->steps + steps->step_count; step++)
    for (int i = use_count(kernel->stage, step) - 1; i >= 0; i--)
      if (step->uses[i] == cursor)
        return i >= result_count(kernel->stage, step) ? USE_READ : USE_WRITE;
  return USE_NONE;
}

bool steps_read(const CpuKernel *kernel, int cursor, int first) {
  return use_by_steps(kernel, cursor, first) == USE_READ;
}

/* The same, and then in the driver's stores. */
static Use next_use(const CpuKernel *kernel, int cursor, int first) {
  const Stage *stage = kernel->stage;
  const Use use = use_by_steps(kernel, cursor, first);
  for (int i = 0; use == USE_NONE && i < stage->store_count; i++)
    if (kernel->steps.sources[i] == cursor ||
        (stage->stores[i].mask != NO_INSTRUCTION &&
         kernel->steps.cursors[stage->stores[i].mask] == cursor))
      return USE_READ;
  return use;
}

bool is_read_later(const CpuKernel *kernel, int cursor, int first) {
  const Use use = next_use(kernel, cursor, first);
  const int fault = kernel->stage->fault;
  return use == USE_READ ||
         (use == USE_NONE && fault != NO_INSTRUCTION && kernel->steps.cursors[fault] == cursor);
}

bool is_left_alone(const CpuKernel *kernel, int cursor, int first) {
  return next_use(kernel, cursor, first) == USE_NONE;
}
