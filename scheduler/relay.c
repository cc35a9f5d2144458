#include "scheduler/relay.h"

#include <string.h>

static bool writes_in_step(const Stage *stage, int number, const Access *load) {
  const Access *store = &stage->accesses[number];
  return access_stores(stage, number, STORE_ELEMENTS) && store->array->role == load->array->role &&
         store->array->index == load->array->index && store->offset == load->offset &&
         store->size == load->size &&
         memcmp(store->strides, load->strides, sizeof load->strides) == 0;
}

bool relay_is_possible(const Pass *leader, const Pass *follower, const Access *load) {
  const Stage *stage = leader->stage;
  if (leader->placement.backend == follower->placement.backend || leader->tiling.tasks == 1 ||
      load->gather_axis != NO_AXIS || !shape_equal(&stage->space, &follower->stage->space))
    return false;
  for (int i = stage->load_count; i < stage->access_count; i++)
    if (writes_in_step(stage, i, load)) return true;
  return false;
}

/* Looks through the leader's grid, from one level inwards. `task` numbers the outer levels. */
static _Atomic int64_t *first_unfinished(const Tiling *tiling, _Atomic int64_t *finished,
                                         const Window *box, int level, int64_t task) {
  if (level == box->rank)
    return atomic_load_explicit(&finished[task], memory_order_acquire) ? nullptr : &finished[task];
  const int axis = tiling->task_order[level];
  const int64_t size = tiling->task.dims[axis];
  _Atomic int64_t *found = nullptr;
  for (int64_t i = box->axes[axis].start / size; !found && i * size < box->axes[axis].end; i++)
    found = first_unfinished(tiling, finished, box, level + 1, task * tiling->grid[axis] + i);
  return found;
}

_Atomic int64_t *relay_obstacle(const Schedule *schedule, const Workspace *workspace, int pass,
                                int64_t task) {
  const Pass *follower = &schedule->passes[pass];
  Window box;
  tiling_task(&follower->tiling, follower->stage, task, &box);
  _Atomic int64_t *found = nullptr;
  for (int i = 0; !found && i < follower->leader_count; i++) {
    const int leader = follower->leaders[i];
    found = first_unfinished(&schedule->passes[leader].tiling, workspace->passes[leader].finished,
                             &box, 0, 0);
  }
  return found;
}
