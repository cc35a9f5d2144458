/* Decides which values reach memory. Folds and joins must. Any other does so only if that is
 * cheaper than computing it again wherever it is used, or if it parts two sets of backends. */
#include <math.h>

#include "scheduler/fuser.h"

/* In the unit of a primitive's cost. */
enum {
  LOAD_COST = 1,
  SPARE_COST = 1, /* this much more arithmetic hides behind the loads */
  GATHER_COST = 10,
  CACHED_STORE_COST = 4,
  STORE_COST = 40, /* a trip to main memory and back */
  STAGE_COST = 1 << 13,
  CACHED_BYTES = 1 << 20,
  MOST_USES = 64 /* keeps the size of stages in proportion to the program's */
};

/* One way in which a value is asked for: from one stage, through one chain of views. */
typedef struct Use {
  uint64_t path;
  double elements;
} Use;

typedef struct Demand {
  Use *uses;
  int use_count;
  int generation; /* the stored values between it and a result */
} Demand;

typedef struct Chooser {
  Fuser *fuser;
  const Program *program;
  Demand *demands;
  double *costs; /* of one element, with all that is fused beneath it */
} Chooser;

static double element_count(const Value *value) {
  return (double)shape_count(value->shape);
}

static bool is_view(const Value *value) {
  return value->kind == VALUE_VIEW || value->kind == VALUE_RESHAPE;
}

/* A gather needs its table in memory; an input already is, even under another shape. */
static bool is_in_memory(const Fuser *fuser, const Value *table) {
  const bool reshaped = table->kind == VALUE_RESHAPE;
  if (reshaped) table = value_of(fuser->program, table->operands[0]);
  if (table->kind != VALUE_INPUT) return false;
  const Data *data = table->detail;
  if (data->bytes) return true;
  const Layout *layout = &fuser->layouts->inputs[data->input];
  const int64_t size = (int64_t)dtype_size(table->dtype) * data->parts;
  /* Every worker would hold its own copy of a streamed table. */
  if (layout->streamed) return !reshaped && shape_count(table->shape) * size <= CACHED_BYTES;
  return !reshaped || strides_are_c_order(table->shape, size, layout->strides);
}

static void mark_forced(Fuser *fuser, ValueId id) {
  const Value *value = value_of(fuser->program, id);
  fuser->stored[id] |= value->kind == VALUE_FOLD || value->kind == VALUE_JOIN || value->is_kept;
  if (value->kind == VALUE_GATHER)
    fuser->stored[value->operands[0]] |=
        !is_in_memory(fuser, value_of(fuser->program, value->operands[0]));
}

static int level_of_use(const Fuser *fuser, ValueId id) {
  return fuser->levels[id] + fuser->stored[id];
}

static void assign_levels(Fuser *fuser) {
  for (ValueId id = 1; id < fuser->program->value_count; id++) {
    const ValueId *sources;
    fuser->levels[id] = 0;
    for (int i = value_sources(value_of(fuser->program, id), &sources); i--;)
      fuser->levels[id] = (int)max64(fuser->levels[id], level_of_use(fuser, sources[i]));
  }
  for (Root *root = fuser->roots; root < fuser->roots + fuser->root_count; root++) {
    ValueId values[MOST_ROOT_VALUES];
    for (int i = root_values(root, values); i--;)
      root->level = (int)max64(root->level, level_of_use(fuser, values[i]));
  }
}

static double load_cost(const Value *value) {
  return dtype_size(value->dtype) / 2.0;
}

static double own_cost(const Value *value) {
  switch (value->kind) {
  case VALUE_INPUT: return load_cost(value);
  case VALUE_INDEX:
  case VALUE_CAST: return LOAD_COST;
  case VALUE_PRIMITIVE: return primitive_table[value->primitive].cost;
  case VALUE_GATHER: return GATHER_COST;
  default: return 0;
  }
}

/* Adding up operands counts shared work twice, so the cost of the whole program so far caps it. */
static void estimate_costs(Chooser *chooser) {
  double total = 0;
  for (ValueId id = 1; id < chooser->program->value_count; id++) {
    const Value *value = value_of(chooser->program, id);
    const ValueId *sources;
    double cost = own_cost(value);
    total += cost + chooser->fuser->stored[id];
    for (int i = fused_sources(value, &sources); i--;)
      cost += chooser->fuser->stored[sources[i]] ? LOAD_COST : chooser->costs[sources[i]];
    chooser->costs[id] = fmin(cost, total);
  }
}

static void add_use(Chooser *chooser, ValueId id, Use use, int generation) {
  Demand *demand = &chooser->demands[id];
  if (value_of(chooser->program, id)->kind < VALUE_INDEX && !chooser->fuser->stored[id]) return;
  demand->generation = (int)max64(demand->generation, generation);
  if (demand->use_count > MOST_USES) return;
  for (int i = 0; i < demand->use_count; i++)
    if (demand->uses[i].path == use.path) {
      demand->uses[i].elements = fmax(demand->uses[i].elements, use.elements);
      return;
    }
  *ARENA_PUSH(chooser->fuser->arena, demand->uses, demand->use_count) = use;
}

/* Roots that agree in these will share a stage, most likely. */
static Use use_by_stage(const Shape *shape, int level, int generation) {
  const uint64_t key[] = {(uintptr_t)shape, (uint64_t)level, (uint64_t)generation};
  return (Use){hash_bytes(key, sizeof key, 0), (double)shape_count(shape)};
}

static bool pays_to_store(const Chooser *chooser, ValueId id) {
  const Value *value = value_of(chooser->program, id);
  const Demand *demand = &chooser->demands[id];
  const double count = element_count(value), bytes = count * dtype_size(value->dtype);
  if (value_is_leaf(value) || value->kind == VALUE_BITCAST || count == 0) return false;
  if (demand->use_count > MOST_USES)
    return !is_view(value) || chooser->costs[id] > load_cost(value);
  if (is_view(value) && count >= element_count(value_of(chooser->program, value->operands[0])))
    return false;
  double used = 0;
  for (int i = 0; i < demand->use_count; i++) used += demand->uses[i].elements;
  const double cost = chooser->costs[id];
  const double store = bytes <= CACHED_BYTES ? CACHED_STORE_COST : STORE_COST;
  return bytes <= (double)chooser->fuser->layouts->memory / 4 &&
         count * (cost + store) + used * (load_cost(value) + SPARE_COST) + STAGE_COST < used * cost;
}

static void pass_uses_down(Chooser *chooser, ValueId id) {
  const Value *value = value_of(chooser->program, id);
  const Demand *demand = &chooser->demands[id];
  const bool stored = chooser->fuser->stored[id];
  const bool forced = value->kind == VALUE_FOLD || value->kind == VALUE_JOIN;
  const int generation = demand->generation + (stored && !forced);
  const ValueId *sources;
  for (int i = value_sources(value, &sources); i--;) {
    const Shape *shape = value->kind == VALUE_FOLD   ? ((const Folding *)value->detail)->shape
                         : value->kind == VALUE_JOIN ? ((const Join *)value->detail)->shapes[i]
                                                     : value->shape;
    const Use own = use_by_stage(shape, chooser->fuser->levels[id], generation);
    for (int j = 0; j < (stored ? 1 : demand->use_count); j++) {
      Use use = stored ? own : demand->uses[j];
      const uint64_t view[] = {(uintptr_t)value->detail, (uintptr_t)value->shape};
      /* A chain of checks needs every value of a chain, so storing one would save nothing. */
      if (value->kind == VALUE_CHECK && use.elements <= element_count(value)) use.elements = 0;
      if (is_view(value)) use.path = hash_bytes(view, sizeof view, use.path);
      add_use(chooser, sources[i], use, generation);
    }
  }
}

static void add_root_uses(Chooser *chooser, Root *root) {
  ValueId values[MOST_ROOT_VALUES];
  for (int i = root_values(root, values); i--;)
    add_use(chooser, values[i], use_by_stage(root->shape, root->level, 0), 0);
}

void choose_stored_values(Fuser *fuser) {
  const int count = fuser->program->value_count;
  Chooser chooser = {fuser, fuser->program, ARENA_NEW(fuser->arena, Demand, count),
                     ARENA_NEW(fuser->arena, double, count)};
  for (ValueId id = 1; id < count; id++) mark_forced(fuser, id);
  draw_borders(fuser);
  assign_levels(fuser);
  estimate_costs(&chooser);
  for (int i = 0; i < fuser->root_count; i++) add_root_uses(&chooser, &fuser->roots[i]);
  for (ValueId id = count - 1; id > 0; id--) {
    fuser->used[id] = chooser.demands[id].use_count > 0;
    if (!fuser->used[id]) continue;
    fuser->stored[id] |= pays_to_store(&chooser, id);
    pass_uses_down(&chooser, id);
  }
  assign_levels(fuser);
}
