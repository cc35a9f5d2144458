#include "scheduler/epilogues.h"

/* What the stages do with a temporary. */
typedef struct Flow {
  Stage *writer;
  int load_count;
} Flow;

static bool is_temporary(const Array *array) {
  return array && array->role == ARRAY_TEMPORARY;
}

static Flow *trace_flows(Arena *arena, const Fused *fused) {
  Flow *flows = ARENA_NEW(arena, Flow, fused->temporary_count);
  for (Stage *stage = fused->stages; stage < fused->stages + fused->stage_count; stage++)
    for (int i = 0; i < stage->access_count; i++) {
      const Array *array = stage->accesses[i].array;
      if (!is_temporary(array)) continue;
      if (i < stage->load_count)
        flows[array->index].load_count++;
      else
        flows[array->index].writer = stage;
    }
  return flows;
}

/* Whether the nth point of the space has the nth element of the array, which is on the device. */
static bool is_one_to_one(const Placer *placer, const Stage *stage, const Access *access) {
  return residence_holds(placer->residence, access->array) && access->run == 1 &&
         access->gather_axis == NO_AXIS && access->offset == 0 &&
         !access->array->layout.shared_buffer &&
         shape_count(access->array->shape) == shape_count(&stage->space) &&
         strides_are_c_order(&stage->space, access->size, access->strides);
}

/* The first load of a temporary, or `load_count`. */
static int load_of(const Stage *stage, const Array *temporary) {
  int i = 0;
  while (i < stage->load_count && !(is_temporary(stage->accesses[i].array) &&
                                    stage->accesses[i].array->index == temporary->index))
    i++;
  return i;
}

/* A fault is explained from what a stage loads and stores, so neither stage may have one. */
static bool involves_a_fault(const Stage *stage) {
  return stage->fault != NO_INSTRUCTION || stage_stores_a_fault(stage);
}

static bool could_be_epilogue(const Placer *placer, const Stage *stage) {
  if (stage->fold_axis != NO_AXIS || stage_extracts(stage) || involves_a_fault(stage) ||
      !stage->load_count || !stage->store_count || !is_temporary(stage->accesses[0].array))
    return false;
  for (int i = 0; i < stage->access_count; i++)
    if (!is_one_to_one(placer, stage, &stage->accesses[i])) return false;
  return true;
}

/* Whether it loads all the totals of the fold and nothing else, and no other stage does. */
static bool owns_totals(const Stage *epilogue, const Stage *fold, const Flow *flows) {
  int totals = 0;
  for (const Store *store = fold->stores; store < fold->stores + fold->store_count; store++) {
    if (store->kind != STORE_FOLD) continue;
    const Array *array = fold->accesses[store->access].array;
    if (flows[array->index].load_count != 1 || load_of(epilogue, array) == epilogue->load_count)
      return false;
    totals++;
  }
  return totals == epilogue->load_count;
}

/* ---- The two as one stage -------------------------------------------------------------------- */

static void add_store(Arena *arena, Stage *stage, Store store, Access access) {
  store.access = stage->access_count;
  *ARENA_PUSH(arena, stage->stores, stage->store_count) = store;
  *ARENA_PUSH(arena, stage->accesses, stage->access_count) = access;
}

/* Gives the new number of each. `totals` has the instruction that stands for each load. */
static int *add_instructions(Arena *arena, Stage *stage, const Stage *epilogue, const int *totals) {
  int *numbers = ARENA_NEW(arena, int, epilogue->instruction_count);
  for (int i = 0; i < epilogue->instruction_count; i++) {
    Instruction instruction = epilogue->instructions[i];
    const bool loads = instruction.kind == INSTRUCTION_LOAD;
    numbers[i] = loads ? totals[instruction.access] : stage->instruction_count;
    if (loads) continue;
    for (int j = 0; j < instruction.operand_count; j++)
      instruction.operands[j] = numbers[instruction.operands[j]];
    *ARENA_PUSH(arena, stage->instructions, stage->instruction_count) = instruction;
  }
  return numbers;
}

static const Access *first_totals(const Stage *fold) {
  const Store *store = fold->stores;
  while (store->kind != STORE_FOLD) store++;
  return &fold->accesses[store->access];
}

/* The array under the shape of the totals, and reached as they were. */
static Access in_place_of(Arena *arena, const Access *totals, Array array) {
  int64_t *strides = ARENA_NEW(arena, int64_t, totals->array->shape->rank);
  array.shape = totals->array->shape, array.layout.strides = strides;
  strides_in_c_order(array.shape, array_element_size(&array), strides);
  return access_make(arena_copy(arena, &array, sizeof array), totals->map, 1);
}

static void attach(Arena *arena, Stage *stage, const Stage *epilogue) {
  const Stage *fold = stage_with_totals(arena, stage);
  int *totals = ARENA_NEW(arena, int, epilogue->load_count);
  *stage = *fold;
  stage->stores = nullptr, stage->accesses = nullptr, stage->store_count = stage->access_count = 0;
  for (int i = 0; i < fold->load_count; i++)
    *ARENA_PUSH(arena, stage->accesses, stage->access_count) = fold->accesses[i];
  for (const Store *store = fold->stores; store < fold->stores + fold->store_count; store++) {
    if (store->kind == STORE_FOLD)
      totals[load_of(epilogue, fold->accesses[store->access].array)] = store->values[0];
    else
      add_store(arena, stage, *store, fold->accesses[store->access]);
  }
  const int *numbers = add_instructions(arena, stage, epilogue, totals);
  for (int i = 0; i < epilogue->store_count; i++) {
    Store store = epilogue->stores[i];
    const Access *access = &epilogue->accesses[store.access];
    store.kind = STORE_FOLD;
    for (int lane = 0; lane < access->lanes; lane++)
      store.values[lane] = numbers[store.values[lane]];
    add_store(arena, stage, store, in_place_of(arena, first_totals(fold), *access->array));
  }
  for (int i = 0; i < epilogue->node_count; i++)
    *ARENA_PUSH(arena, stage->nodes, stage->node_count) = epilogue->nodes[i];
}

static Stage *fold_finished_by(const Placer *placer, const Stage *stage, const Flow *flows) {
  if (!could_be_epilogue(placer, stage)) return nullptr;
  Stage *fold = flows[stage->accesses[0].array->index].writer;
  const bool suits =
      fold && !fold->total_count && !involves_a_fault(fold) && owns_totals(stage, fold, flows);
  return suits ? fold : nullptr;
}

void attach_epilogues(const Placer *placer, Fused *fused) {
  if (!placer->residence->witness || placer->has_ranks) return;
  const Flow *flows = trace_flows(placer->arena, fused);
  bool *attached = ARENA_NEW(placer->arena, bool, fused->stage_count);
  for (int i = 0; i < fused->stage_count; i++) {
    Stage *fold = fold_finished_by(placer, &fused->stages[i], flows);
    if (fold) attach(placer->arena, fold, &fused->stages[i]);
    attached[i] = fold != nullptr;
  }
  int kept = 0;
  for (int i = 0; i < fused->stage_count; i++)
    if (!attached[i]) fused->stages[kept++] = fused->stages[i];
  fused->stage_count = kept;
}
