#include "scheduler/schedule.h"

#include "scheduler/estimate.h"
#include "scheduler/in_place.h"
#include "scheduler/workspace.h"

enum {
  NANOSECONDS_TO_PIN = 1000000,
  REUSED_BYTES = 64 << 10, /* smaller temporaries each keep their own place */
  SMALLEST_BUFFER_BUDGET = 1 << 20
};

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

static void prepare_pass(Arena *arena, Schedule *schedule, Pass *pass, const Machine *machine,
                         Resources resources) {
  const Stage *stage = pass->stage;
  pass->placement = place_stage(arena, schedule->graph, stage);
  pass->nanoseconds = estimate_nanoseconds(stage);
  pass->threads = estimate_threads(pass->nanoseconds, resources.threads);
  tiling_choose(&pass->tiling, stage, machine, pass->threads,
                max64(resources.memory / 4 / resources.threads, SMALLEST_BUFFER_BUDGET));
  pass->threads = (int)min64(pass->threads, pass->tiling.tasks);
  const Tuning tuning = {machine->cache_bytes[0], estimate_beyond_cache(arena, stage, machine),
                         pass->tiling.conflicting, resources.compile, pass->nanoseconds};
  pass->kernel = backend_get(pass->placement.backend)->prepare(arena, stage, &tuning);

  pass->buffers = ARENA_NEW(arena, size_t, stage->access_count);
  size_t used = pass->kernel->scratch_bytes;
  for (int i = 0; i < stage->access_count; i++) {
    pass->buffers[i] = used;
    used += (size_t)round_up(access_buffer_bytes(&pass->tiling, stage, i), WORKSPACE_ALIGNMENT);
  }
  if (used > schedule->worker_bytes) schedule->worker_bytes = used;
  schedule->threads = (int)max64(schedule->threads, pass->threads);
  schedule->most_accesses = (int)max64(schedule->most_accesses, stage->access_count);
  schedule->rank = (int)max64(schedule->rank, stage->space.rank);
  schedule->nanoseconds += pass->nanoseconds;
}

/* ---- Temporaries, and the order that they impose --------------------------------------------- */

typedef struct Lifetime {
  int written_by, last_read_by; /* both count passes from the first */
  int64_t bytes;
  bool placed;
} Lifetime;

/* A place in the workspace that some temporary holds. */
typedef struct Lot {
  size_t offset;
  int64_t bytes;
  int free_after;
} Lot;

static Lifetime *lifetime_of(Lifetime *lifetimes, const Access *access) {
  return access->array && access->array->role == ARRAY_TEMPORARY ? &lifetimes[access->array->index]
                                                                 : NULL;
}

static void trace_lifetimes(Schedule *schedule, Lifetime *lifetimes) {
  for (int number = 0; number < schedule->pass_count; number++) {
    Pass *pass = &schedule->passes[number];
    const Stage *stage = pass->stage;
    const int read_until = stage_stores_a_fault(stage) ? schedule->pass_count : number + 1;
    for (int i = 0; i < stage->access_count; i++) {
      Lifetime *lifetime = lifetime_of(lifetimes, &stage->accesses[i]);
      if (i >= stage->load_count && stage->stores[i - stage->load_count].in_place)
        pass->after = number;
      if (!lifetime) continue;
      if (i >= stage->load_count)
        lifetime->written_by = number + 1;
      else
        pass->after = (int)max64(pass->after, lifetime->written_by);
      lifetime->last_read_by = (int)max64(lifetime->last_read_by, read_until);
    }
  }
}

typedef struct Lots {
  Lot *lots;
  int count;
} Lots;

/* Takes over the place of a temporary that is no longer read, if one is large enough. Returns how
 * many passes must be complete by then. */
static int place_temporary(Arena *arena, Schedule *schedule, Lots *lots, int pass, int index,
                           const Lifetime *lifetime) {
  const bool reused = lifetime->bytes >= REUSED_BYTES;
  for (Lot *lot = lots->lots; reused && lot && lot < lots->lots + lots->count; lot++)
    if (lot->free_after <= pass && lot->bytes >= lifetime->bytes) {
      const int after = lot->free_after;
      lot->free_after = lifetime->last_read_by;
      schedule->temporaries[index] = lot->offset;
      return after;
    }
  const Lot lot = {schedule->temporary_bytes, lifetime->bytes, lifetime->last_read_by};
  if (reused) *ARENA_PUSH(arena, lots->lots, lots->count) = lot;
  schedule->temporaries[index] = lot.offset;
  if (__builtin_add_overflow(lot.offset, round_up(lot.bytes, WORKSPACE_ALIGNMENT),
                             &schedule->temporary_bytes))
    arena_fail(arena, GRAPHRUN_ERROR_MEMORY, "the intermediates are too large to store");
  return 0;
}

static void place_temporaries(Arena *arena, Schedule *schedule, const Fused *fused) {
  Lifetime *lifetimes = ARENA_NEW(arena, Lifetime, fused->temporary_count);
  int *ready_after = ARENA_NEW(arena, int, fused->temporary_count);
  schedule->temporaries = ARENA_NEW(arena, size_t, fused->temporary_count);
  for (int i = 0; i < fused->temporary_count; i++)
    lifetimes[i].bytes =
        shape_count(fused->temporaries[i]->shape) * array_element_size(fused->temporaries[i]);
  trace_lifetimes(schedule, lifetimes);
  Lots lots = {0};
  for (int number = 0; number < schedule->pass_count; number++) {
    Pass *pass = &schedule->passes[number];
    for (int i = pass->stage->load_count; i < pass->stage->access_count; i++) {
      Lifetime *lifetime = lifetime_of(lifetimes, &pass->stage->accesses[i]);
      if (!lifetime) continue;
      const int index = pass->stage->accesses[i].array->index;
      if (!lifetime->placed)
        ready_after[index] = place_temporary(arena, schedule, &lots, number, index, lifetime);
      lifetime->placed = true;
      pass->after = (int)max64(pass->after, ready_after[index]);
    }
  }
}

void schedule_build(Schedule *schedule, const Graph *graph, const Lowered *lowered, Layouts layouts,
                    Resources resources) {
  Arena *arena = lowered->program.arena;
  const Machine *machine = choose_machine(lowered);
  if (!resources.threads) resources.threads = machine->threads;
  if (!resources.memory) resources.memory = machine->free_bytes / 2;
  layouts.memory = resources.memory;

  Fused fused;
  fuse(&fused, lowered, &layouts);
  protect_inputs(arena, &fused, graph->counts[GRAPHRUN_INPUT]);
  *schedule = (Schedule){graph, ARENA_NEW(arena, Pass, fused.stage_count), fused.stage_count, 1};
  for (int i = 0; i < fused.stage_count; i++) {
    schedule->passes[i].stage = &fused.stages[i];
    prepare_pass(arena, schedule, &schedule->passes[i], machine, resources);
  }
  place_temporaries(arena, schedule, &fused);
  schedule->spills = schedule->temporary_bytes > (size_t)resources.memory / 2;
  schedule->pins = resources.pin_threads && schedule->nanoseconds > NANOSECONDS_TO_PIN;
}

void schedule_release(Schedule *schedule) {
  for (int i = 0; i < schedule->pass_count; i++) {
    Kernel *kernel = schedule->passes[i].kernel;
    if (kernel && kernel->release) kernel->release(kernel);
  }
  for (int i = 0; i < IDLE_WORKSPACES; i++) workspace_free(atomic_load(&schedule->idle[i]));
}
