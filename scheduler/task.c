/* One task: brings each window's operands into memory, runs the kernel, and sends its results on.
 */
#include <string.h>

#include "backends/copy.h"
#include "scheduler/run.h"

enum { FIRST_GROUP = -1 }; /* a task of only the first few elements */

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

char *run_memory(const Run *run, const Array *array) {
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

Source *run_source(const Run *run, const Array *array) {
  Source *source = run->inputs[array->index].source;
  return array->is_mask ? source->mask : source;
}

/* Notes in the trace what the worker has done since `start`. */
static void record(const Task *task, const char *action, int64_t start) {
  if (!task->trace) return;
  const int worker = (int)(task->worker - task->run->workspace->workers);
  trace_record(task->trace,
               (Span){"worker", worker, task->pass_number, action, start, trace_now(task->trace)});
}

static char *buffer_of(const Task *task, int access) {
  return task->worker->memory + task->pass->buffers[access];
}

static int64_t offset_at(const Window *window, const int64_t *strides) {
  int64_t offset = 0;
  for (int axis = 0; axis < window->rank; axis++)
    offset += window->axes[axis].start * strides[axis];
  return offset;
}

/* ---- Operands -------------------------------------------------------------------------------- */

/* `strides` goes by the axes of the space. */
static void set_operand(const Task *task, int operand, char *base, int64_t offset,
                        const int64_t *strides) {
  Work *work = &task->worker->work;
  work->bases[operand] = base;
  work->walk.offsets[operand] = offset;
  for (int level = 0; level < work->walk.rank; level++)
    walk_strides(&work->walk, level)[operand] = strides[task->pass->tiling.order[level]];
}

/* A buffer holds its region without gaps, in the array's own order. */
static void buffer_layout(const Array *array, const Window *region, Shape *shape,
                          int64_t *strides) {
  int order[MAX_RANK];
  window_shape(region, shape);
  strides_order(shape->rank, array->layout.strides, order);
  strides_in_order(shape, array_element_size(array), order, strides);
}

static void set_buffered_operand(const Task *task, int number, const Window *window,
                                 const Window *region) {
  const Access *access = &task->stage->accesses[number];
  Shape shape;
  int64_t dense[MAX_RANK], strides[MAX_RANK] = {0}, offset = 0;
  buffer_layout(access->array, region, &shape, dense);
  for (int axis = 0; axis < region->rank; axis++) {
    const int64_t *row = map_row(access->map, axis), step = region->axes[axis].step;
    offset += (row[0] + offset_at(window, row + 1) - region->axes[axis].start) / step * dense[axis];
    for (int i = 0; i < window->rank; i++) strides[i] += row[1 + i] / step * dense[axis];
  }
  set_operand(task, number, buffer_of(task, number), offset, strides);
  if (access->gather_axis != NO_AXIS)
    task->worker->work.gather_strides[number] = dense[access->gather_axis];
}

/* An operand that windows share is read once for all that follow each other. */
static bool fill_buffer(const Task *task, int number, const Window *window) {
  const Access *access = &task->stage->accesses[number];
  Worker *worker = task->worker;
  Window region, *held = &worker->held[number];
  access_region(access, window, &region);
  set_buffered_operand(task, number, window, &region);
  const size_t bytes = (size_t)region.rank * sizeof *region.axes;
  if (worker->holds_regions && memcmp(held->axes, region.axes, bytes) == 0) return true;
  held->rank = region.rank;
  memcpy(held->axes, region.axes, bytes);
  if (number >= task->stage->load_count) return true;
  Source *source = run_source(task->run, access->array);
  const int64_t start = trace_now(task->trace);
  const bool read = source->methods->read(source, &region, buffer_of(task, number), &worker->error);
  record(task, "read", start);
  return read;
}

static void set_totals_operand(const Task *task, int number, const Window *window) {
  int64_t strides[MAX_RANK], offset = 0;
  for (int axis = 0; axis < window->rank; axis++) {
    strides[axis] = task->total_strides[axis] * task->stage->accesses[number].size;
    offset += (window->axes[axis].start - task->box.axes[axis].start) * strides[axis];
  }
  set_operand(task, number, buffer_of(task, number), offset, strides);
}

/* Where the result of a window's first chunk goes. */
static int64_t chunk_offset(const Task *task, const Access *access, const Window *window) {
  const int axis = task->stage->fold_axis;
  const int64_t start = window->axes[axis].start, chunk = start / task->stage->fold_chunk;
  return offset_at(window, access->strides) + (chunk - start) * access->strides[axis];
}

static bool extracts_in_place(const Task *task) {
  const Stage *stage = task->stage;
  return residence_holds(&task->run->schedule->residence,
                         stage->accesses[stage->stores[0].access].array);
}

static void set_extract_operand(const Task *task, int number) {
  const Access *access = &task->stage->accesses[number];
  if (!extracts_in_place(task)) {
    set_operand(task, number, buffer_of(task, number), 0, access->strides);
    return;
  }
  const int64_t stride = task->worker->work.gather_strides[number] = *access->array->layout.strides;
  set_operand(task, number, run_memory(task->run, access->array),
              task->run->results[task->stage->stores[0].result].length * stride, access->strides);
}

static bool bind_access(const Task *task, int number, const Window *window) {
  const Stage *stage = task->stage;
  const Access *access = &stage->accesses[number];
  const StoreKind kind =
      number < stage->load_count ? STORE_ELEMENTS : stage->stores[number - stage->load_count].kind;
  if (kind == STORE_FOLD && task->pass->on_device) {
    set_operand(task, number, run_memory(task->run, access->array),
                chunk_offset(task, access, window), access->strides);
  } else if (kind == STORE_FOLD) {
    set_totals_operand(task, number, window);
  } else if (kind == STORE_EXTRACT) {
    set_extract_operand(task, number);
  } else if (access_is_buffered(stage, number)) {
    return fill_buffer(task, number, window);
  } else {
    set_operand(task, number, access->array ? run_memory(task->run, access->array) : NULL,
                access->offset + offset_at(window, access->strides), access->strides);
    if (access->array && access->gather_axis != NO_AXIS)
      task->worker->work.gather_strides[number] =
          access->array->layout.strides[access->gather_axis];
  }
  return true;
}

static void bind_position(const Task *task, const Window *window) {
  const int axis = task->stage->fold_axis;
  Work *work = &task->worker->work;
  int64_t strides[MAX_RANK] = {0};
  strides[axis] = 1;
  set_operand(task, task->stage->access_count, NULL,
              window->axes[axis].start - task->box.axes[axis].start, strides);
  work->fold_lanes = task->pass->tiling.fold_lanes;
  work->lane_stride = task->lane_stride;
}

static Outcome run_kernel(const Task *task, const Window *window) {
  const Stage *stage = task->stage;
  Worker *worker = task->worker;
  Walk *walk = &worker->work.walk;
  const bool fresh = worker->pass != task->pass;
  worker->pass = task->pass;
  worker->holds_regions &= !fresh;
  worker->walked = NULL;
  worker->work.extracted = 0;
  walk->collapsed = false;
  walk->rank = window->rank;
  walk->width = stage->access_count + task->keeps_totals;
  walk->pinned = NO_AXIS;
  for (int level = 0; level < walk->rank; level++) {
    const int axis = task->pass->tiling.order[level];
    walk->counts[level] = range_count(window->axes[axis]);
    if (axis == stage->fold_axis) walk->pinned = level;
  }
  for (int i = 0; i < stage->access_count; i++)
    if (!bind_access(task, i, window)) {
      worker->pass = NULL;
      return OUTCOME_FAILED;
    }
  worker->holds_regions = true;
  if (task->keeps_totals) bind_position(task, window);
  Kernel *kernel = task->pass->kernel;
  return kernel->run(kernel, &worker->work, worker->memory, fresh, &worker->error);
}

/* ---- Results --------------------------------------------------------------------------------- */

static bool write_region(const Task *task, int number, const Window *region) {
  const Array *array = task->stage->accesses[number].array;
  if (array->layout.streamed) {
    Sink *sink = task->run->results[array->index].sink;
    const int64_t start = trace_now(task->trace);
    const bool written =
        sink->methods->write(sink, region, buffer_of(task, number), &task->worker->error);
    record(task, "write", start);
    return written;
  }
  Shape shape;
  int64_t dense[MAX_RANK], strides[MAX_RANK];
  buffer_layout(array, region, &shape, dense);
  for (int axis = 0; axis < region->rank; axis++)
    strides[axis] = array->layout.strides[axis] * region->axes[axis].step;
  copy_view(&shape, run_memory(task->run, array) + offset_at(region, array->layout.strides),
            strides, buffer_of(task, number), dense, array_element_size(array));
  return true;
}

static bool write_buffers(const Task *task) {
  for (int i = task->stage->load_count; i < task->stage->access_count; i++)
    if (access_is_buffered(task->stage, i) && !write_region(task, i, &task->worker->held[i]))
      return false;
  return true;
}

/* Windows claim their place in order, and then write side by side. */
static bool write_extracted(const Task *task, int64_t count) {
  const int number = task->stage->stores[0].access;
  _Atomic int64_t *turn = &task->run->workspace->passes[task->pass_number].extract_turn;
  if (!run_await(task->run, turn, task->number)) return true;
  int64_t *length = &task->run->results[task->stage->stores[0].result].length;
  const Window region = {1, {{*length, *length + count, 1}}};
  *length += count;
  atomic_store_explicit(turn, task->number + 1, memory_order_release);
  return count == 0 || extracts_in_place(task) || write_region(task, number, &region);
}

static void start_totals(Task *task) {
  const Stage *stage = task->stage;
  int64_t count = 1;
  for (int level = stage->space.rank - 1; level >= 0; level--) {
    const int axis = task->pass->tiling.order[level];
    const bool folded = axis == stage->fold_axis;
    task->total_strides[axis] = folded ? 0 : count;
    if (folded) task->lane_stride = count;
    count *= folded ? task->pass->tiling.fold_lanes : range_count(task->box.axes[axis]);
  }
  task->outer_totals = count / task->pass->tiling.fold_lanes / task->lane_stride;
  for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
    if (store->kind != STORE_FOLD) continue;
    const Access *access = &stage->accesses[store->access];
    Scalar identity = primitive_identity(store->fold, access->array->scalar);
    loops_for_this_cpu()->copy((Plane){buffer_of(task, store->access), 0, access->size},
                               (Plane){(char *)&identity}, 1, count, access->size);
  }
}

static void finish_totals(const Task *task, const Store *store) {
  const Access *access = &task->stage->accesses[store->access];
  const int fold_axis = task->stage->fold_axis;
  char *totals = buffer_of(task, store->access);
  if (task->pass->tiling.fold_lanes > 1)
    loops_for_this_cpu()->fold_lanes[store->fold][access->array->scalar](
        totals, (size_t)task->outer_totals, (size_t)task->lane_stride);
  Shape shape;
  int64_t strides[MAX_RANK];
  window_shape(&task->box, &shape);
  shape.dims[fold_axis] = 1;
  for (int axis = 0; axis < shape.rank; axis++)
    strides[axis] = task->total_strides[axis] * access->size;
  char *first = run_memory(task->run, access->array) + chunk_offset(task, access, &task->box);
  copy_view(&shape, first, access->strides, totals, strides, access->size);
}

static bool totals_settle(const Task *task) {
  const Store *store = task->stage->stores;
  const Dtype dtype = task->stage->accesses[store->access].array->scalar;
  const int64_t count = task->outer_totals * task->pass->tiling.fold_lanes * task->lane_stride;
  Scalar total = primitive_identity(store->fold, dtype);
  loops_for_this_cpu()->folds[store->fold][dtype](&total, 1, 0, buffer_of(task, store->access),
                                                  (size_t)count, &(FoldExtras){0});
  return (total != 0) == (store->fold == PRIMITIVE_MAXIMUM);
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
  for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++)
    if (store->kind == STORE_FOLD) finish_totals(task, store);
  if (task->pass->may_stop && totals_settle(task)) task->run->settled = task->pass_number + 1;
  return OUTCOME_DONE;
}

static __attribute__((noinline)) void run_afresh(Run *run, Worker *worker, int pass,
                                                 int64_t number) {
  Task task; /* not zeroed: it is large, and small runs notice */
  task.run = run, task.worker = worker, task.pass_number = pass, task.number = number;
  task.pass = &run->schedule->passes[pass];
  task.stage = task.pass->stage;
  task.trace = trace_of(run->monitor);
  const int64_t start = trace_now(task.trace);
  tiling_task(&task.pass->tiling, task.stage, max64(number, 0), &task.box);
  for (int level = task.box.rank - 1; number == FIRST_GROUP && level >= 0; level--) {
    Range *range = &task.box.axes[task.pass->tiling.order[level]];
    range->end = min64(range->end, level == task.box.rank - 1 ? GROUP : 1);
  }
  task.keeps_totals = task.stage->fold_axis != NO_AXIS && !task.pass->on_device;
  Outcome outcome = task.keeps_totals ? run_chunk(&task) : run_window(&task, &task.box);
  if (outcome != OUTCOME_FAILED && stage_extracts(task.stage) &&
      !write_extracted(&task, outcome == OUTCOME_DONE ? worker->work.extracted : 0))
    outcome = OUTCOME_FAILED;
  if (outcome == OUTCOME_FAILED) run_stop(run, &worker->error);
  if (outcome == OUTCOME_DONE && task.pass->repeatable)
    worker->walked = task.pass, worker->walked_task = number;
  if (run->schedule->spills) workspace_shed_pages(run->workspace, worker, &task.box);
  record(&task, task.pass->on_device ? "feed" : "compute", start);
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
}

bool settles_at_once(Run *run) {
  run_afresh(run, run->workspace->workers, 0, FIRST_GROUP);
  return run->settled;
}

_Thread_local bool went_backwards;

void run_tasks(Run *run, Worker *worker, int pass, Range tasks, bool backwards) {
  for (int64_t i = 0; i < tasks.end - tasks.start && !run->stopped; i++)
    run_task(run, worker, pass, backwards ? tasks.end - 1 - i : tasks.start + i);
}
