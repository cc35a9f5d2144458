/* A window's operands: where the kernel finds them, and how buffered ones come and go. */
#include <string.h>

#include "backends/copy.h"
#include "scheduler/task.h"

Source *run_source(const Run *run, const Array *array) {
  Source *source = run->inputs[array->index].source;
  return array->is_mask ? source->mask : source;
}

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
  int64_t dense[MAX_RANK], strides[MAX_RANK] = {}, offset = 0;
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
  trace_task(task, "read", start);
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
    set_operand(task, number, access->array ? run_memory(task->run, access->array) : nullptr,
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
  int64_t strides[MAX_RANK] = {};
  strides[axis] = 1;
  set_operand(task, task->stage->access_count, nullptr,
              window->axes[axis].start - task->box.axes[axis].start, strides);
  work->fold_lanes = task->pass->tiling.fold_lanes;
  work->lane_stride = task->lane_stride;
}

bool bind_operands(const Task *task, const Window *window) {
  const Stage *stage = task->stage;
  Walk *walk = &task->worker->work.walk;
  task->worker->work.extracted = 0;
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
    if (!bind_access(task, i, window)) return false;
  if (task->keeps_totals) bind_position(task, window);
  return true;
}

/* ---- Results --------------------------------------------------------------------------------- */

static bool write_region(const Task *task, int number, const Window *region) {
  const Array *array = task->stage->accesses[number].array;
  if (array->layout.streamed) {
    Sink *sink = task->run->results[array->index].sink;
    const int64_t start = trace_now(task->trace);
    const bool written =
        sink->methods->write(sink, region, buffer_of(task, number), &task->worker->error);
    trace_task(task, "write", start);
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

bool write_buffers(const Task *task) {
  for (int i = task->stage->load_count; i < task->stage->access_count; i++)
    if (access_is_buffered(task->stage, i) && !write_region(task, i, &task->worker->held[i]))
      return false;
  return true;
}

/* Windows claim their place in order, and then write side by side. */
bool write_extracted(const Task *task, int64_t count) {
  const int number = task->stage->stores[0].access;
  _Atomic int64_t *turn = &task->run->workspace->passes[task->pass_number].extract_turn;
  if (!run_await(task->run, turn, task->number)) return true;
  int64_t *length = &task->run->results[task->stage->stores[0].result].length;
  const Window region = {1, {{*length, *length + count, 1}}};
  *length += count;
  atomic_store_explicit(turn, task->number + 1, memory_order_release);
  return count == 0 || extracts_in_place(task) || write_region(task, number, &region);
}
