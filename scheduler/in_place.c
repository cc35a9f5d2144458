#include "scheduler/in_place.h"

#include <string.h>

#include "scheduler/index_map.h"

static int shared_buffer(const Access *access) {
  return access->array ? access->array->layout.shared_buffer : 0;
}

/* What is known of one buffer that is both read and written. */
typedef struct Protection {
  int last_reader; /* stage */
  bool unsafe;     /* to overwrite as the stages go */
  const Array *stand_in;
} Protection;

/* Whether each point of the space reads the buffer only where it writes. */
static bool reads_in_step(const Stage *stage, const Access *store) {
  for (const Access *load = stage->accesses; load < stage->accesses + stage->load_count; load++)
    if (shared_buffer(load) == shared_buffer(store) &&
        (load->gather_axis != NO_AXIS || load->offset != store->offset ||
         load->size != store->size ||
         memcmp(load->strides, store->strides, sizeof load->strides) != 0))
      return false;
  return true;
}

static void find_hazards(const Fused *fused, Protection *protections) {
  for (int s = fused->stage_count - 1; s >= 0; s--) {
    const Stage *stage = &fused->stages[s];
    const int until = stage_stores_a_fault(stage) ? fused->stage_count : s;
    for (int i = 0; i < stage->load_count; i++) {
      int *last_reader = &protections[shared_buffer(&stage->accesses[i])].last_reader;
      *last_reader = (int)max64(*last_reader, until);
    }
  }
  for (int s = 0; s < fused->stage_count; s++) {
    const Stage *stage = &fused->stages[s];
    for (int i = stage->load_count; i < stage->access_count; i++) {
      const Access *store = &stage->accesses[i];
      Protection *protection = &protections[shared_buffer(store)];
      if (shared_buffer(store))
        protection->unsafe |= protection->last_reader > s || !reads_in_step(stage, store);
    }
  }
}

static Stage copying_stage(Arena *arena, const Array *from, const Array *to) {
  Stage stage = {*to->shape,
                 to->shape,
                 .access_count = 2,
                 1,
                 to->parts,
                 1,
                 NO_INSTRUCTION,
                 NO_AXIS,
                 .backends = backend_set_of(BACKEND_CPU)};
  stage.to_shape = map_of_space(&(Maps){arena, &stage.space}, to->shape);
  stage.accesses = ARENA_NEW(arena, Access, 2);
  stage.accesses[0] = access_make(from, stage.to_shape, 1);
  stage.accesses[1] = access_make(to, stage.to_shape, 1);
  stage.instructions = ARENA_NEW(arena, Instruction, to->parts);
  for (int part = 0; part < to->parts; part++)
    stage.instructions[part] =
        (Instruction){INSTRUCTION_LOAD, .dtype = to->scalar, .lane = part, .needed = true};
  const Store store = {STORE_ELEMENTS, 1, {0, 1}, .mask = NO_INSTRUCTION, .in_place = true};
  stage.stores = arena_copy(arena, &store, sizeof store);
  return stage;
}

/* In the order of the result, so that a record is still a record. */
static const Array *add_stand_in(Arena *arena, Fused *fused, const Array *result) {
  int order[MAX_RANK];
  int64_t *strides = ARENA_NEW(arena, int64_t, result->shape->rank);
  strides_order(result->shape->rank, result->layout.strides, order);
  strides_in_order(result->shape, array_element_size(result), order, strides);
  Array *stand_in = arena_copy(arena, result, sizeof *result);
  stand_in->role = ARRAY_TEMPORARY;
  stand_in->index = fused->temporary_count;
  stand_in->layout = (Layout){strides};
  *ARENA_PUSH(arena, fused->temporaries, fused->temporary_count) = stand_in;
  return stand_in;
}

static void protect_store(Arena *arena, Fused *fused, int stage_number, Store *store,
                          Protection *protection) {
  const Stage *stage = &fused->stages[stage_number];
  Access *access = &stage->accesses[store->access];
  if (!protection->unsafe) {
    store->in_place = true;
    store->deferred =
        store->kind == STORE_ELEMENTS && (stage->store_count > 1 || stage->fault != NO_INSTRUCTION);
    return;
  }
  if (!protection->stand_in) {
    protection->stand_in = add_stand_in(arena, fused, access->array);
    const Stage copy = copying_stage(arena, protection->stand_in, access->array);
    *ARENA_PUSH(arena, fused->stages, fused->stage_count) = copy;
  }
  *access = access_make(protection->stand_in, access->map, access->run);
}

void protect_inputs(Arena *arena, Fused *fused, int input_count) {
  Protection *protections = ARENA_NEW(arena, Protection, 1 + input_count);
  find_hazards(fused, protections);
  for (int s = 0, count = fused->stage_count; s < count; s++)
    for (int i = 0; i < fused->stages[s].store_count; i++) {
      Store *store = &fused->stages[s].stores[i];
      const int buffer = shared_buffer(&fused->stages[s].accesses[store->access]);
      if (buffer) protect_store(arena, fused, s, store, &protections[buffer]);
    }
}
