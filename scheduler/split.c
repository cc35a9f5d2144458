#include "scheduler/split.h"

/* ---- Who does what --------------------------------------------------------------------------- */

/* Where sending the results would take longer than computing them, every rank does it all. */
static bool is_repeated(const Pass *pass) {
  enum { NANOSECONDS_TO_MEET = 20000, NANOSECONDS_PER_BYTE_SENT = 1 };
  const Stage *stage = pass->stage;
  double bytes = 0;
  for (int i = stage->load_count; i < stage->access_count; i++) {
    if (stage->accesses[i].array->layout.streamed) return false;
    bytes += (double)array_bytes(stage->accesses[i].array);
  }
  return pass->nanoseconds < NANOSECONDS_TO_MEET + bytes * NANOSECONDS_PER_BYTE_SENT;
}

/* An extract's windows each need to know how much the earlier ones have produced. */
static Range share_of(const Pass *pass, const Ranks *ranks) {
  const Range all = {0, pass->tiling.tasks, 1};
  if (stage_extracts(pass->stage)) return ranks->number == 0 ? all : (Range){0, 0, 1};
  return is_repeated(pass) ? all : range_split(all, ranks->number, ranks->count);
}

/* ---- What they exchange ---------------------------------------------------------------------- */

/* Of a temporary, or a result in memory. */
typedef struct History {
  int written_by; /* the first pass to do so, counted from 1 */
  bool cleared;
  const Array *unmerged; /* the array, while each rank has only a part of it */
} History;

typedef struct Planner {
  Arena *arena;
  Exchange *exchanges;
  History *histories; /* the temporaries, and then the results */
  int temporary_count;
} Planner;

static History *history_of(const Planner *planner, const Array *array) {
  if (!array || array->layout.streamed) return nullptr;
  if (array->role == ARRAY_RESULT)
    return &planner->histories[planner->temporary_count + array->index];
  return array->role == ARRAY_TEMPORARY ? &planner->histories[array->index] : nullptr;
}

static void add_array(const Planner *planner, ArrayList *list, const Array *array) {
  *ARENA_PUSH(planner->arena, list->arrays, list->count) = array;
}

static void merge_before(const Planner *planner, int pass, History *history) {
  if (!history || !history->unmerged) return;
  add_array(planner, &planner->exchanges[pass].merged, history->unmerged);
  history->unmerged = nullptr;
}

static void note_store(const Planner *planner, int pass, bool in_parts, const Array *array) {
  History *history = history_of(planner, array);
  if (!history->written_by) history->written_by = pass + 1;
  if (!in_parts) return;
  if (!history->cleared)
    add_array(planner, &planner->exchanges[history->written_by - 1].cleared, array);
  history->cleared = true;
  history->unmerged = array;
}

static void plan_exchanges(const Planner *planner, const Schedule *schedule, int history_count) {
  for (int number = 0; number < schedule->pass_count; number++) {
    const Pass *pass = &schedule->passes[number];
    const Stage *stage = pass->stage;
    for (int i = 0; i < stage->access_count; i++) {
      History *history = history_of(planner, stage->accesses[i].array);
      if (i < stage->load_count) merge_before(planner, number, history);
      if (history && i >= stage->load_count)
        note_store(planner, number, stage_extracts(stage) || !is_repeated(pass),
                   stage->accesses[i].array);
    }
  }
  for (int i = planner->temporary_count; i < history_count; i++)
    merge_before(planner, schedule->pass_count, &planner->histories[i]);
}

/* ---- The whole ------------------------------------------------------------------------------- */

static uint64_t fingerprint_of(const Schedule *schedule) {
  uint64_t hash = schedule->temporary_bytes;
  for (const Pass *pass = schedule->passes; pass < schedule->passes + schedule->pass_count;
       pass++) {
    const Stage *stage = pass->stage;
    const size_t rank = (size_t)stage->space.rank;
    const int kind[] = {(int)pass->placement.backend, stage->access_count, is_repeated(pass)};
    hash = hash_bytes(kind, sizeof kind, hash);
    hash = hash_bytes(stage->space.dims, rank * sizeof(int64_t), hash);
    hash = hash_bytes(pass->tiling.task.dims, rank * sizeof(int64_t), hash);
    hash = hash_bytes(pass->tiling.task_order, rank * sizeof(int), hash);
  }
  return hash;
}

const Split *split_plan(Arena *arena, Schedule *schedule, const Ranks *ranks, int temporary_count) {
  if (schedule->residence.device)
    arena_fail(arena, GRAPHRUN_ERROR_USAGE, "ranks cannot share buffers that are on a device");
  const int history_count = temporary_count + schedule->endpoint_count;
  const Planner planner = {arena, ARENA_NEW(arena, Exchange, schedule->pass_count + 1),
                           ARENA_NEW(arena, History, history_count), temporary_count};
  for (Pass *pass = schedule->passes; pass < schedule->passes + schedule->pass_count; pass++)
    pass->share = share_of(pass, ranks);
  plan_exchanges(&planner, schedule, history_count);
  return arena_copy(arena, &(Split){ranks, planner.exchanges, fingerprint_of(schedule)},
                    sizeof(Split));
}
