#include "scheduler/temporaries.h"

#include <stdckdint.h>

#include "scheduler/relay.h"

enum { REUSED_BYTES = 64 << 10 }; /* smaller temporaries each keep their own place */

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
                                                                 : nullptr;
}

static void wait_for_writer(Arena *arena, Schedule *schedule, Pass *pass, const Access *load,
                            int written_by) {
  Pass *writer = &schedule->passes[written_by - 1];
  if (!relay_is_possible(writer, pass, load)) {
    pass->after = (int)max64(pass->after, written_by);
    return;
  }
  writer->leads = true;
  *ARENA_PUSH(arena, pass->leaders, pass->leader_count) = written_by - 1;
}

static void trace_lifetimes(Arena *arena, Schedule *schedule, Lifetime *lifetimes) {
  for (int number = 0; number < schedule->pass_count; number++) {
    Pass *pass = &schedule->passes[number];
    const Stage *stage = pass->stage;
    const int read_until = stage_stores_a_fault(stage) ? schedule->pass_count : pass->convoy_end;
    for (int i = 0; i < stage->access_count; i++) {
      Lifetime *lifetime = lifetime_of(lifetimes, &stage->accesses[i]);
      if (i >= stage->load_count && stage->stores[i - stage->load_count].in_place)
        pass->after = number;
      if (!lifetime) continue;
      if (i >= stage->load_count)
        lifetime->written_by = number + 1;
      else if (lifetime->written_by)
        wait_for_writer(arena, schedule, pass, &stage->accesses[i], lifetime->written_by);
      lifetime->last_read_by = (int)max64(lifetime->last_read_by, read_until);
    }
  }
}

/* Those of the host, or of the device. */
typedef struct Lots {
  size_t *bytes; /* in all */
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
  /* Where intermediates keep growing, each new place leaves room for the next ones. */
  bool outgrown = false;
  for (int i = 0; reused && i < lots->count; i++)
    outgrown |= lots->lots[i].free_after <= pass && 2 * lots->lots[i].bytes > lifetime->bytes;
  const Lot lot = {*lots->bytes, lifetime->bytes + (outgrown ? lifetime->bytes / 2 : 0),
                   lifetime->last_read_by};
  if (reused) *ARENA_PUSH(arena, lots->lots, lots->count) = lot;
  schedule->temporaries[index] = lot.offset;
  if (ckd_add(lots->bytes, lot.offset, round_up(lot.bytes, WORKSPACE_ALIGNMENT)))
    arena_fail(arena, GRAPHRUN_ERROR_MEMORY, "the intermediates are too large to store");
  return 0;
}

void place_temporaries(Arena *arena, Schedule *schedule, const Fused *fused) {
  Lifetime *lifetimes = ARENA_NEW(arena, Lifetime, fused->temporary_count);
  int *ready_after = ARENA_NEW(arena, int, fused->temporary_count);
  schedule->temporaries = ARENA_NEW(arena, size_t, fused->temporary_count);
  for (int i = 0; i < fused->temporary_count; i++)
    lifetimes[i].bytes =
        shape_count(fused->temporaries[i]->shape) * array_element_size(fused->temporaries[i]);
  trace_lifetimes(arena, schedule, lifetimes);
  Lots on_host = {&schedule->temporary_bytes}, on_device = {&schedule->device_bytes};
  for (int number = 0; number < schedule->pass_count; number++) {
    Pass *pass = &schedule->passes[number];
    for (int i = pass->stage->load_count; i < pass->stage->access_count; i++) {
      Lifetime *lifetime = lifetime_of(lifetimes, &pass->stage->accesses[i]);
      if (!lifetime) continue;
      const Array *array = pass->stage->accesses[i].array;
      const int index = array->index;
      Lots *lots = residence_holds(&schedule->residence, array) ? &on_device : &on_host;
      if (!lifetime->placed)
        ready_after[index] = place_temporary(arena, schedule, lots, number, index, lifetime);
      lifetime->placed = true;
      pass->after = (int)max64(pass->after, ready_after[index]);
    }
  }
}
