#include "scheduler/schedule.h"

#include "scheduler/convoys.h"
#include "scheduler/epilogues.h"
#include "scheduler/estimate.h"
#include "scheduler/feeding.h"
#include "scheduler/in_place.h"
#include "scheduler/split.h"
#include "scheduler/temporaries.h"
#include "scheduler/workspace.h"

enum {
  NANOSECONDS_TO_PIN = 1000000,
  LONGEST_SPRINT = 400000 /* for each thread */,
  SMALLEST_BUFFER_BUDGET = 1 << 20
};

typedef struct Planning {
  Schedule *schedule;
  Arena *arena;
  const Machine *machine;
  Resources resources;
  Placer placer;
  Pass *pass; /* in hand */
} Planning;

static const Machine *choose_machine(const Lowered *lowered) {
  enum { SMALL_ARRAY = 1 << 12 };
  const Program *program = &lowered->program;
  int64_t largest = 0;
  for (ValueId id = 0; id < program->value_count; id++)
    largest = max64(largest, shape_count(value_of(program, id)->shape));
  for (int i = 0; i < lowered->result_count; i++)
    largest = max64(largest, shape_count(lowered->results[i].tensor.shape));
  return largest <= SMALL_ARRAY ? machine_assumed() : machine_get();
}

/* ---- Passes ---------------------------------------------------------------------------------- */

static int64_t buffer_budget(Resources resources) {
  return max64(resources.memory / 4 / resources.threads, SMALLEST_BUFFER_BUDGET);
}

static void tile_for_cpu(const Planning *planning, Pass *pass) {
  const Resources resources = planning->resources;
  const int ranks = resources.ranks ? resources.ranks->count : 1;
  const int workers = estimate_threads(pass->nanoseconds + estimate_coding_nanoseconds(pass->stage),
                                       resources.threads * ranks);
  pass->threads = (int)divide_up(workers, ranks);
  tiling_choose(&pass->tiling, pass->stage, planning->machine, workers, buffer_budget(resources));
}

static void prepare_for_cpu(const Planning *planning, Pass *pass) {
  const Stage *stage = pass->stage;
  bool *beyond_cache = estimate_beyond_cache(planning->arena, stage, planning->machine);
  pass->may_turn = true; /* beyond the last cache, it would only cost prefetches */
  for (int i = 0; i < stage->access_count; i++) {
    pass->may_turn &= !beyond_cache[i];
    beyond_cache[i] = beyond_cache[i] && !convoy_shares(planning->schedule, pass, i);
  }
  const Tuning tuning = {planning->machine->cache_bytes[0],
                         beyond_cache,
                         pass->tiling.conflicting,
                         planning->resources.compile,
                         pass->nanoseconds,
                         pass->threads,
                         &pass->tiling.window,
                         pass->tiling.order};
  pass->kernel = backend_get(BACKEND_CPU)->prepare(planning->arena, stage, &tuning);
}

static const bool *list_residents(const Planning *planning, const Stage *stage) {
  bool *resident = ARENA_NEW(planning->arena, bool, stage->access_count);
  for (int i = 0; i < stage->access_count; i++)
    resident[i] = residence_holds(&planning->schedule->residence, stage->accesses[i].array);
  return resident;
}

static void prepare_for_devices(void *context) {
  const Planning *planning = context;
  Pass *pass = planning->pass;
  const Stage *stage = pass->stage;
  const Placement *placement = &pass->placement;
  const bool in_stream =
      placement->in_residence || residence_serves(&planning->schedule->residence, stage);
  const Tuning tuning = {.window = &pass->tiling.window,
                         pass->tiling.order,
                         &placement->fleet,
                         in_stream ? list_residents(planning, stage) : nullptr};
  pass->threads =
      placement->in_residence ? 1 : feeding_threads(tuning.fleet, planning->resources.threads);
  feeding_tile(&pass->tiling, stage, tuning.fleet, tuning.resident, pass->threads,
               planning->resources.memory);
  pass->kernel = backend_get(placement->backend)->prepare(planning->arena, stage, &tuning);
  pass->on_device = true;
  /* A device overwrites nothing before it has read its window and found it sound. */
  for (int i = 0; i < stage->store_count; i++) stage->stores[i].deferred = false;
}

/* A device keeps a fold's totals itself, and extracts straight into a resident result. */
static bool needs_buffer(const Schedule *schedule, const Pass *pass, int access) {
  return !pass->on_device ||
         !(access_stores(pass->stage, access, STORE_FOLD) ||
           residence_holds(&schedule->residence, pass->stage->accesses[access].array));
}

static void lay_out_buffers(Arena *arena, Schedule *schedule, Pass *pass) {
  const Stage *stage = pass->stage;
  pass->buffers = ARENA_NEW(arena, size_t, stage->access_count);
  size_t used = pass->kernel->scratch_bytes;
  for (int i = 0; i < stage->access_count; i++) {
    pass->buffers[i] = used;
    if (needs_buffer(schedule, pass, i))
      used += (size_t)round_up(access_buffer_bytes(&pass->tiling, stage, i), WORKSPACE_ALIGNMENT);
  }
  if (used > schedule->worker_bytes) schedule->worker_bytes = used;
}

/* A device may yet refuse the stage, so its kernel is made at once. */
static void place_pass(Planning *planning, Pass *pass, const Stage *stage) {
  Arena *arena = planning->arena;
  planning->pass = pass;
  pass->stage = stage;
  pass->nanoseconds = estimate_nanoseconds(stage);
  pass->placement = place_stage(&planning->placer, stage);
  while (pass->placement.backend != BACKEND_CPU &&
         !arena_try(arena, arena->error, prepare_for_devices, planning))
    pass->placement = place_again(&planning->placer, stage, &pass->placement);
  if (!pass->on_device) tile_for_cpu(planning, pass);
  pass->convoy_end = (int)(pass - planning->schedule->passes) + 1;
  planning->schedule->uses_devices |= pass->on_device;
}

static void prepare_pass(const Planning *planning, Pass *pass) {
  Schedule *schedule = planning->schedule;
  const Stage *stage = pass->stage;
  if (!pass->on_device) prepare_for_cpu(planning, pass);
  pass->threads = (int)min64(pass->threads, pass->tiling.tasks);
  pass->share = (Range){0, pass->tiling.tasks, 1};
  lay_out_buffers(planning->arena, schedule, pass);
  pass->repeatable = !pass->on_device;
  for (int i = 0; i < stage->access_count; i++)
    pass->repeatable &= access_buffer_bytes(&pass->tiling, stage, i) == 0;

  Crew *crew = &schedule->crews[pass->placement.backend];
  crew->count = (int)max64(crew->count, pass->threads);
  schedule->most_accesses = (int)max64(schedule->most_accesses, stage->access_count);
  schedule->rank = (int)max64(schedule->rank, stage->space.rank);
  schedule->nanoseconds += pass->nanoseconds;
}

/* ---- The whole ------------------------------------------------------------------------------- */

static void form_team(Schedule *schedule) {
  int size = 0;
  for (Crew *crew = schedule->crews; crew < schedule->crews + BACKEND_COUNT; crew++) {
    crew->first = size;
    size += crew->count;
  }
  schedule->threads = (int)max64(size, 1);
}

/* Files are read and written forwards, and so are extracts and what devices wait for. */
static bool takes_any_order(const Pass *pass) {
  for (int i = 0; i < pass->stage->access_count; i++) {
    const Array *array = pass->stage->accesses[i].array;
    if (array && array->layout.streamed) return false;
  }
  return !stage_extracts(pass->stage);
}

static void choose_pace(Schedule *schedule) {
  const bool plain =
      !schedule->uses_devices && !schedule->spills && !schedule->pins && !schedule->split;
  schedule->sprints = plain && schedule->threads > 1 &&
                      schedule->nanoseconds < (double)LONGEST_SPRINT * schedule->threads;
  for (Pass *pass = schedule->passes; pass < schedule->passes + schedule->pass_count; pass++) {
    const bool any_order = plain && takes_any_order(pass);
    pass->may_turn &= any_order && range_count(pass->share) > pass->threads;
    pass->may_stop = any_order && pass->stage->store_count == 1 && pass->stage->stores->decisive &&
                     pass->stage->fault == NO_INSTRUCTION;
    schedule->sprints &= any_order;
  }
  schedule->only_decides = schedule->pass_count && schedule->passes->may_stop &&
                           schedule->passes->nanoseconds > 0.99 * schedule->nanoseconds;
}

static void plan_passes(Planning *planning, const Lowered *lowered, const Layouts *layouts) {
  Schedule *schedule = planning->schedule;
  Arena *arena = planning->arena;
  const Graph *graph = planning->placer.graph;
  Fused fused;
  fuse(&fused, lowered, layouts);
  protect_inputs(arena, &fused, graph->counts[GRAPHRUN_INPUT]);
  *schedule = (Schedule){graph, ARENA_NEW(arena, Pass, fused.stage_count)};
  schedule->residence = residence_find(arena, &fused, layouts);
  planning->placer.residence = &schedule->residence;
  planning->placer.has_ranks = planning->resources.ranks != nullptr;
  place_residents(&planning->placer, &fused);
  attach_epilogues(&planning->placer, &fused);
  schedule->pass_count = fused.stage_count;
  for (int i = 0; i < fused.stage_count; i++)
    place_pass(planning, &schedule->passes[i], &fused.stages[i]);
  if (!schedule->uses_devices && !planning->resources.ranks)
    convoys_form(schedule, planning->machine, planning->resources.threads,
                 buffer_budget(planning->resources));
  for (int i = 0; i < fused.stage_count; i++) prepare_pass(planning, &schedule->passes[i]);
  form_team(schedule);
  place_temporaries(arena, schedule, &fused);
  convoys_close_up(schedule);
  schedule->spills = schedule->temporary_bytes > (size_t)planning->resources.memory / 2;
  schedule->pins = planning->resources.pin_threads && schedule->nanoseconds > NANOSECONDS_TO_PIN;
  schedule->endpoint_count = graph->counts[GRAPHRUN_INPUT] + lowered->result_count;
  const Ranks *ranks = planning->resources.ranks;
  if (ranks) schedule->split = split_plan(arena, schedule, ranks, fused.temporary_count);
  choose_pace(schedule);
}

static bool cpu_could_do_all(const Planning *planning) {
  const Schedule *schedule = planning->schedule;
  for (const Pass *pass = schedule->passes; pass < schedule->passes + schedule->pass_count; pass++)
    if (pass->placement.in_residence ||
        !backend_set_has(allowed_backends(&planning->placer, pass->stage), BACKEND_CPU))
      return false;
  return true;
}

static bool any_on_device(const int *devices, int count) {
  for (int i = 0; devices && i < count; i++)
    if (devices[i]) return true;
  return false;
}

void schedule_build(Schedule *schedule, const Graph *graph, const Lowered *lowered, Layouts layouts,
                    Resources resources) {
  Arena *arena = lowered->program.arena;
  const Machine *machine = resources.ranks ? &resources.ranks->common : choose_machine(lowered);
  if (!resources.threads) resources.threads = machine->threads;
  if (!resources.memory) resources.memory = machine->free_bytes / 2;
  layouts.memory = resources.memory;
  layouts.on_device = any_on_device(layouts.input_devices, graph->counts[GRAPHRUN_INPUT]) ||
                      any_on_device(layouts.result_devices, lowered->result_count);
  Planning planning = {
      schedule, arena, machine, resources, {arena, graph, resources.backends, resources.threads}};
  plan_passes(&planning, lowered, &layouts);
  if (!schedule->uses_devices || !cpu_could_do_all(&planning)) return;

  planning.schedule = schedule->after_fork = ARENA_NEW(arena, Schedule, 1);
  planning.placer.cpu_only = true;
  planning.resources.compile = GRAPHRUN_COMPILE_OFF;
  plan_passes(&planning, lowered, &layouts);
}

void schedule_release(Schedule *schedule) {
  for (int i = 0; i < schedule->pass_count; i++) {
    Kernel *kernel = schedule->passes[i].kernel;
    if (kernel && kernel->release) kernel->release(kernel);
  }
  for (int i = 0; i < IDLE_WORKSPACES; i++) workspace_free(atomic_load(&schedule->idle[i]));
  if (schedule->after_fork) schedule_release(schedule->after_fork);
}
