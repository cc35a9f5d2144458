#include "scheduler/task.h"

enum { FIRST_GROUP = -1 }; /* a task of only the first few elements */

static Outcome run_kernel(const Task *task, const Window *window) {
  Worker *worker = task->worker;
  const bool fresh = worker->pass != task->pass;
  worker->pass = task->pass;
  worker->holds_regions &= !fresh;
  worker->walked = nullptr;
  if (!bind_operands(task, window)) {
    worker->pass = nullptr;
    return OUTCOME_FAILED;
  }
  worker->holds_regions = true;
  Kernel *kernel = task->pass->kernel;
  return kernel->run(kernel, &worker->work, worker->memory, fresh, &worker->error);
}

/* ---- Faults ---------------------------------------------------------------------------------- */

/* Whether a window starts below the lowest fault so far. If `record`, it becomes that fault. */
static bool precedes_fault(const Task *task, const Window *window, bool record) {
  Run *run = task->run;
  int64_t steps[MAX_RANK];
  strides_in_c_order(&task->stage->space, 1, steps);
  const FaultPlace place = {task->pass_number, offset_at(window, steps)};
  while (atomic_flag_test_and_set_explicit(&run->lock, memory_order_acquire)) continue;
  const bool precedes = !run->faulted || place.pass < run->fault.pass ||
                        (place.pass == run->fault.pass && place.position < run->fault.position);
  if (precedes && record) run->fault = place, run->faulted = true;
  atomic_flag_clear_explicit(&run->lock, memory_order_release);
  return precedes;
}

/* A kernel only says that there is a fault, so the window is halved down to the lowest one. */
static Outcome locate_fault(const Task *task, Window window) {
  for (int axis = 0; axis < window.rank; axis++)
    while (range_count(window.axes[axis]) > 1) {
      const Range both_halves = window.axes[axis];
      window.axes[axis] = range_split(both_halves, 0, 2);
      const Outcome outcome = run_kernel(task, &window);
      if (outcome == OUTCOME_FAILED) return outcome;
      if (outcome == OUTCOME_DONE) window.axes[axis] = range_split(both_halves, 1, 2);
    }
  precedes_fault(task, &window, true);
  return OUTCOME_FAULT;
}

/* ---- Tasks ----------------------------------------------------------------------------------- */

static Outcome run_window(const Task *task, const Window *window) {
  if (atomic_load_explicit(&task->run->faulted, memory_order_relaxed) &&
      !precedes_fault(task, window, false))
    return OUTCOME_FAULT;
  const Outcome outcome = run_kernel(task, window);
  if (outcome == OUTCOME_FAULT) return locate_fault(task, *window);
  return outcome == OUTCOME_DONE && write_buffers(task) ? OUTCOME_DONE : OUTCOME_FAILED;
}

static Outcome run_chunk(Task *task) {
  const Stage *stage = task->stage;
  const Range chunk = task->box.axes[stage->fold_axis];
  const int64_t step = task->pass->tiling.window.dims[stage->fold_axis];
  Window window = task->box;
  start_totals(task);
  for (int64_t start = chunk.start; start < chunk.end && !task->run->stopped; start += step) {
    window.axes[stage->fold_axis] = (Range){start, min64(start + step, chunk.end), 1};
    if (run_window(task, &window) == OUTCOME_FAILED) return OUTCOME_FAILED;
  }
  finish_totals(task);
  if (task->pass->may_stop && totals_settle(task)) task->run->settled = task->pass_number + 1;
  return OUTCOME_DONE;
}

static void keep_first_group(Task *task) {
  for (int level = 0; level < task->box.rank; level++) {
    Range *range = &task->box.axes[task->pass->tiling.order[level]];
    range->end = min64(range->end, level == task->box.rank - 1 ? GROUP : 1);
  }
}

[[gnu::noinline]] static void run_afresh(Run *run, Worker *worker, int pass, int64_t number) {
  Task task; /* not zeroed: it is large, and small runs notice */
  task.run = run, task.worker = worker, task.pass_number = pass, task.number = number;
  task.pass = &run->schedule->passes[pass];
  task.stage = task.pass->stage;
  task.trace = trace_of(run->monitor);
  const int64_t start = trace_now(task.trace);
  tiling_task(&task.pass->tiling, task.stage, max64(number, 0), &task.box);
  if (number == FIRST_GROUP) keep_first_group(&task);
  task.keeps_totals = task.stage->fold_axis != NO_AXIS && !task.pass->on_device;
  Outcome outcome = task.keeps_totals ? run_chunk(&task) : run_window(&task, &task.box);
  if (outcome != OUTCOME_FAILED && stage_extracts(task.stage) &&
      !write_extracted(&task, outcome == OUTCOME_DONE ? worker->work.extracted : 0))
    outcome = OUTCOME_FAILED;
  if (outcome == OUTCOME_FAILED) run_stop(run, &worker->error);
  if (outcome == OUTCOME_DONE && task.pass->repeatable)
    worker->walked = task.pass, worker->walked_task = number;
  if (run->schedule->spills) workspace_shed_pages(run->workspace, worker, &task.box);
  trace_task(&task, task.pass->on_device ? "feed" : "compute", start);
}

/* False at a fault, which is then found the long way. */
static bool run_again(const Run *run, Worker *worker, const Pass *pass) {
  for (int i = 0; i < pass->stage->access_count; i++) {
    const Array *array = pass->stage->accesses[i].array;
    if (array) worker->work.bases[i] = run_memory(run, array);
  }
  return pass->kernel->run(pass->kernel, &worker->work, worker->memory, false, &worker->error) ==
         OUTCOME_DONE;
}

void run_task(Run *run, Worker *worker, int pass, int64_t number) {
  const Pass *planned = &run->schedule->passes[pass];
  if (planned->may_stop && run->settled == pass + 1) return;
  if (worker->walked != planned || worker->walked_task != number || trace_of(run->monitor) ||
      run->faulted || !run_again(run, worker, planned))
    run_afresh(run, worker, pass, number);
  while (++pass < planned->convoy_end && !run->stopped) run_afresh(run, worker, pass, number);
}

bool settles_at_once(Run *run) {
  run_afresh(run, run->workspace->workers, 0, FIRST_GROUP);
  return run->settled;
}

thread_local bool went_backwards;

void run_tasks(Run *run, Worker *worker, int pass, Range tasks, bool backwards) {
  for (int64_t i = 0; i < tasks.end - tasks.start && !run->stopped; i++)
    run_task(run, worker, pass, backwards ? tasks.end - 1 - i : tasks.start + i);
}
