#include "graph/stage.h"

Access access_make(const Array *array, const Map *map, int run) {
  Access access = {array, map, run, array ? run * array->parts : 1, .gather_axis = NO_AXIS};
  access.size = access.lanes * dtype_size(array ? array->scalar : GRAPHRUN_INT64);
  for (int axis = 0; map && axis < map->rank; axis++) {
    const int64_t *row = map_row(map, axis), stride = array ? array->layout.strides[axis] : 1;
    access.offset += row[0] * stride;
    for (int i = 0; i < map->space_rank; i++) access.strides[i] += row[1 + i] * stride;
  }
  return access;
}

const Stage *stage_with_totals(Arena *arena, const Stage *stage) {
  if (stage->fold_axis == NO_AXIS || stage->total_count) return stage;
  Stage *ready = arena_copy(arena, stage, sizeof *stage);
  ready->stores = arena_copy(arena, stage->stores, (size_t)stage->store_count * sizeof(Store));
  ready->first_total = stage->instruction_count;
  ready->instructions = nullptr, ready->instruction_count = 0;
  for (int i = 0; i < stage->instruction_count; i++)
    *ARENA_PUSH(arena, ready->instructions, ready->instruction_count) = stage->instructions[i];
  for (Store *store = ready->stores; store < ready->stores + ready->store_count; store++) {
    if (store->kind != STORE_FOLD) continue;
    const int term = store->values[0];
    store->values[0] = ready->first_total + ready->total_count++;
    *ARENA_PUSH(arena, ready->instructions, ready->instruction_count) =
        (Instruction){INSTRUCTION_PRIMITIVE, store->fold, stage->instructions[term].dtype,
                      {term, term},          2,           .needed = true};
  }
  return ready;
}

bool stage_stores_a_fault(const Stage *stage) {
  for (int i = 0; i < stage->store_count; i++)
    for (int lane = 0; lane < stage->accesses[stage->stores[i].access].lanes; lane++)
      if (stage->instructions[stage->stores[i].values[lane]].carries_fault) return true;
  return false;
}

bool stage_overwrites_at_once(const Stage *stage) {
  for (int i = 0; i < stage->store_count; i++)
    if (stage->stores[i].in_place && !stage->stores[i].deferred) return true;
  return false;
}

bool access_is_uniform(const Stage *stage, const Access *access) {
  for (int axis = 0; axis < stage->space.rank; axis++)
    if (access->strides[axis] && stage->space.dims[axis] > 1) return false;
  return true;
}

void stage_mark_needed(Stage *stage) {
  Instruction *instructions = stage->instructions;
  for (int i = 0; i < stage->instruction_count; i++) instructions[i].needed = i == stage->fault;
  for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
    for (int lane = 0; lane < stage->accesses[store->access].lanes; lane++)
      instructions[store->values[lane]].needed = true;
    if (store->mask != NO_INSTRUCTION) instructions[store->mask].needed = true;
  }
  for (int i = stage->instruction_count - 1; i >= 0; i--)
    for (int j = 0; instructions[i].needed && j < needed_operands(&instructions[i]); j++)
      instructions[instructions[i].operands[j]].needed = true;
}

double stage_cost(const Stage *stage) {
  double cost = 0;
  for (int i = 0; i < stage->instruction_count; i++) {
    const Instruction *instruction = &stage->instructions[i];
    const double width = (double)max64(dtype_size(instruction->dtype), 2) / 4;
    if (instruction->kind == INSTRUCTION_PRIMITIVE)
      cost += width * primitive_table[instruction->primitive].cost;
    if (instruction->kind == INSTRUCTION_CAST) cost += width;
    if (instruction->kind == INSTRUCTION_GATHER) cost += 20;
  }
  return cost;
}

bool stage_may_need_library(const Stage *stage) {
  for (int i = 0; i < stage->instruction_count; i++)
    if (stage->instructions[i].needed && instruction_may_need_library(&stage->instructions[i]))
      return true;
  return false;
}
