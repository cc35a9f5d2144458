#include "backends/copy.h"
#include "scheduler/task.h"

void start_totals(Task *task) {
  const Stage *stage = task->stage;
  int64_t count = 1, outer = 1, *counted = &task->lane_stride;
  task->lane_stride = 1;
  for (int level = stage->space.rank - 1; level >= 0; level--) {
    const int axis = task->pass->tiling.order[level];
    const bool folded = axis == stage->fold_axis;
    task->total_strides[axis] = folded ? 0 : count;
    if (folded)
      counted = &outer;
    else
      *counted *= range_count(task->box.axes[axis]);
    count *= folded ? task->pass->tiling.fold_lanes : range_count(task->box.axes[axis]);
  }
  task->outer_totals = outer;
  for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
    if (store->kind != STORE_FOLD) continue;
    const Access *access = &stage->accesses[store->access];
    Scalar identity = primitive_identity(store->fold, access->array->scalar);
    loops_for_this_cpu()->copy((Plane){buffer_of(task, store->access), 0, access->size},
                               (Plane){(char *)&identity}, 1, count, access->size);
  }
}

static void store_totals(const Task *task, const Store *store) {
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

void finish_totals(const Task *task) {
  const Stage *stage = task->stage;
  for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++)
    if (store->kind == STORE_FOLD) store_totals(task, store);
}

bool totals_settle(const Task *task) {
  const Store *store = task->stage->stores;
  const Dtype dtype = task->stage->accesses[store->access].array->scalar;
  const int64_t count = task->outer_totals * task->pass->tiling.fold_lanes * task->lane_stride;
  Scalar total = primitive_identity(store->fold, dtype);
  loops_for_this_cpu()->folds[store->fold][dtype](&total, 1, 0, buffer_of(task, store->access),
                                                  (size_t)count, &(FoldExtras){});
  return (total != 0) == (store->fold == PRIMITIVE_MAXIMUM);
}
