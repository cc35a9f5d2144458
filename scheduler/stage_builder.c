/* Builds one stage: pushes its space down from the roots to the loads, and emits an instruction
 * for each value under each map that reaches it. */
#include <stdlib.h>
#include <string.h>

#include "scheduler/fuser.h"
#include "scheduler/index_map.h"

/* A value at the indices that a map gives. After a reshape the map is flat: it gives positions in
 * C order, and stays so for as long as the shapes beneath agree. */
typedef struct Request {
  const Map *map;
  ValueId value;
  int flat;
} Request;

typedef struct Builder {
  Fuser *fuser;
  Arena *arena;
  const Program *program;
  Stage *stage;
  Maps maps;
  Table emitted, known_accesses, known_nodes;
  Request *pending;
  int pending_count, pending_room;
  ValueId computing;   /* the stored value that the current root computes rather than loads */
  const Map *root_map; /* from the space to the current root's values */
  Split split;         /* if it has an axis, the stage must start over in a finer space */
} Builder;

/* ---- Accesses -------------------------------------------------------------------------------- */

static int add_load(Builder *builder, Access access) {
  Stage *stage = builder->stage;
  const int64_t key[] = {(intptr_t)access.array, (intptr_t)access.map, access.run,
                         access.gather_axis};
  int *known = table_slot(builder->arena, &builder->known_accesses, key, sizeof key);
  if (*known < 0) {
    *known = stage->access_count;
    *ARENA_PUSH(builder->arena, stage->accesses, stage->access_count) = access;
  }
  return *known;
}

/* Loads that pick from a short record, such as I and Q or R, G and B, share one dense access. */
static int record_run(const Builder *builder, const Array *array, const Map *map) {
  const int last = map->rank - 1;
  if (last < 0 || array->layout.strides[last] != array_element_size(array)) return 1;
  int64_t run = 0, low, high;
  for (int i = 0; i < map->space_rank; i++) run = gcd64(run, map_row(map, last)[1 + i]);
  if (run == 0) run = array->shape->dims[last];
  if (run == 1 || !lanes_can_interleave(run * array->parts)) return 1;
  map_reach(map, last, &builder->stage->space, &low, &high);
  return round_up(high + 1, run) <= array->shape->dims[last] ? (int)run : 1;
}

static Instruction load(Builder *builder, const Array *array, const Map *map, int part) {
  const int run = record_run(builder, array, map), last = map->rank - 1;
  const int element = run > 1 ? (int)(map_row(map, last)[0] % run) : 0;
  map = map_shifted(&builder->maps, map, last, -element);
  const Access access = access_make(array, map, run);
  return (Instruction){INSTRUCTION_LOAD, .access = add_load(builder, access),
                       .lane = element * array->parts + part};
}

/* The same memory with one axis, for a flat map. */
static const Array *flattened(Builder *builder, const Array *array) {
  int *known = table_slot(builder->arena, &builder->known_accesses, &array, sizeof(const Array *));
  if (*known >= 0) return builder->stage->accesses[*known].array;
  *known = builder->stage->access_count; /* the load that follows */
  Array *flat = arena_copy(builder->arena, array, sizeof *array);
  const int64_t size = array_element_size(array);
  flat->shape = arena_copy(builder->arena, &(Shape){1, {shape_count(array->shape)}}, sizeof(Shape));
  flat->layout.strides = arena_copy(builder->arena, &size, sizeof size);
  return flat;
}

static bool is_dense_in_memory(const Array *array) {
  return !array->layout.streamed &&
         strides_are_c_order(array->shape, array_element_size(array), array->layout.strides);
}

static Instruction load_request(Builder *builder, const Array *array, Request request, int part) {
  return load(builder, request.flat ? flattened(builder, array) : array, request.map, part);
}

static Instruction gather(Builder *builder, const Value *value, const Map *map) {
  const Value *table = value_of(builder->program, value->operands[0]), *input = table;
  if (input->kind == VALUE_RESHAPE) input = value_of(builder->program, input->operands[0]);
  const bool stored = builder->fuser->stored[value->operands[0]];
  const Array *array = stored ? home_of(builder->fuser, value->operands[0])
                              : input_array(builder->fuser, input, table->shape);
  map = map_through_view(&builder->maps, map, value->detail, table->shape->rank);
  Access access = access_make(array, map, 1);
  access.gather_axis = (int)value->bits;
  return (Instruction){INSTRUCTION_GATHER, .access = add_load(builder, access),
                       .lane = stored ? 0 : (int)input->bits};
}

/* ---- Instructions ---------------------------------------------------------------------------- */

static int emitted(const Builder *builder, Request request) {
  return table_get(&builder->emitted, &request, sizeof request);
}

static void note_node(Builder *builder, const Element *node) {
  if (!node) return;
  int *known = table_slot(builder->arena, &builder->known_nodes, &node, sizeof(const Element *));
  if (*known < 0)
    *ARENA_PUSH(builder->arena, builder->stage->nodes, builder->stage->node_count) = node;
  *known = 0;
}

static int append(Builder *builder, Instruction instruction) {
  Stage *stage = builder->stage;
  *ARENA_PUSH(builder->arena, stage->instructions, stage->instruction_count) = instruction;
  return stage->instruction_count - 1;
}

static int emit(Builder *builder, const Value *value, Instruction instruction) {
  instruction.dtype = value->dtype;
  instruction.carries_fault = value->carries_fault;
  return append(builder, instruction);
}

/* `map` must reach an array that the operand broadcasts to. */
static Request operand_request(Builder *builder, ValueId operand, const Map *map) {
  return (Request){map_broadcast(&builder->maps, map, value_of(builder->program, operand)->shape),
                   operand, false};
}

static bool stays_flat(const Builder *builder, const Value *value) {
  if (value->kind == VALUE_INPUT)
    return is_dense_in_memory(input_array(builder->fuser, value, value->shape));
  if (value->kind == VALUE_RESHAPE) return true;
  if (value->kind < VALUE_PRIMITIVE || value->kind > VALUE_CHECK) return false;
  for (int i = 0; i < MAX_OPERANDS; i++) {
    const Shape *shape = value_of(builder->program, value->operands[i])->shape;
    if (shape != value->shape && shape_count(shape) > 1) return false;
  }
  return true;
}

/* Gives a request the indices of its value's shape; false if strides cannot say them. */
static bool unflatten(Builder *builder, Request *request) {
  const Stage *stage = builder->stage;
  Split split = {NO_AXIS};
  const Map *map = map_unflatten(&builder->maps, request->map,
                                 value_of(builder->program, request->value)->shape, &split);
  if (map)
    *request = (Request){map, request->value, false};
  else if (split.axis != stage->fold_axis && stage->space.rank < MAX_RANK)
    builder->split = split;
  return map != nullptr;
}

static int list_operands(Builder *builder, Request request, Request *operands) {
  const Value *value = value_of(builder->program, request.value);
  const ValueId *sources;
  const int count = value_sources(value, &sources);
  Maps *maps = &builder->maps;
  switch (value->kind) {
  case VALUE_VIEW:
    *operands = (Request){map_through_view(maps, request.map, value->detail,
                                           value_of(builder->program, *sources)->shape->rank),
                          *sources, false};
    return 1;
  case VALUE_RESHAPE:
    *operands = (Request){request.flat ? request.map : map_flatten(maps, request.map, value->shape),
                          *sources, value_of(builder->program, *sources)->shape->rank > 1};
    return 1;
  case VALUE_GATHER: *operands = operand_request(builder, sources[1], request.map); return 1;
  default:
    for (int i = 0; i < count; i++)
      operands[i] = value_of(builder->program, sources[i])->shape == value->shape
                        ? (Request){request.map, sources[i], request.flat}
                        : operand_request(builder, sources[i], request.map);
    return count;
  }
}

static Instruction instruction_for(Builder *builder, Request request) {
  const Value *value = value_of(builder->program, request.value);
  switch (value->kind) {
  case VALUE_CONSTANT: return (Instruction){INSTRUCTION_CONSTANT, .bits = value->bits};
  case VALUE_INPUT:
    return load_request(builder, input_array(builder->fuser, value, value->shape), request,
                        (int)value->bits);
  case VALUE_INDEX:
    return (Instruction){INSTRUCTION_LOAD,
                         .access = add_load(builder, access_make(nullptr, request.map, 1))};
  case VALUE_GATHER: return gather(builder, value, request.map);
  case VALUE_CAST: return (Instruction){INSTRUCTION_CAST};
  case VALUE_BITCAST: return (Instruction){INSTRUCTION_BITCAST};
  case VALUE_CHECK: return (Instruction){INSTRUCTION_CHECK, .site = value->detail};
  default: return (Instruction){INSTRUCTION_PRIMITIVE, value->primitive};
  }
}

static void push(Builder *builder, Request request) {
  if (builder->pending_count == builder->pending_room)
    ARENA_PUSH(builder->arena, builder->pending, builder->pending_room);
  builder->pending[builder->pending_count++] = request;
}

/* Returns the request's instruction, or NO_INSTRUCTION after pushing what it waits for. */
static int resolve(Builder *builder, Request request) {
  const Value *value = value_of(builder->program, request.value);
  const bool stored = builder->fuser->stored[request.value] && request.value != builder->computing;
  const bool stuck =
      !stored && request.flat && !stays_flat(builder, value) && !unflatten(builder, &request);
  if (builder->split.axis != NO_AXIS) return NO_INSTRUCTION;
  if (stored || stuck)
    return emit(builder, value,
                load_request(builder, home_of(builder->fuser, request.value), request, 0));

  Request operands[MAX_OPERANDS];
  int results[MAX_OPERANDS] = {NO_INSTRUCTION};
  const int count = list_operands(builder, request, operands), waiting = builder->pending_count;
  for (int i = count; i--;)
    if ((results[i] = emitted(builder, operands[i])) < 0) push(builder, operands[i]);
  if (builder->pending_count > waiting) return NO_INSTRUCTION;

  note_node(builder, value->node);
  if (value->kind == VALUE_VIEW || value->kind == VALUE_RESHAPE) return results[0];
  Instruction instruction = instruction_for(builder, request);
  instruction.operand_count = count;
  memcpy(instruction.operands, results, sizeof results);
  return emit(builder, value, instruction);
}

/* Depth first on a stack of its own: a chain may be a million values long. */
static int compute(Builder *builder, ValueId id) {
  const Request wanted = operand_request(builder, id, builder->root_map);
  for (push(builder, wanted); builder->pending_count && builder->split.axis == NO_AXIS;) {
    const Request request = builder->pending[builder->pending_count - 1];
    int instruction = emitted(builder, request);
    if (instruction < 0) instruction = resolve(builder, request);
    if (instruction < 0) continue;
    *table_slot(builder->arena, &builder->emitted, &request, sizeof request) = instruction;
    builder->pending_count--;
  }
  return emitted(builder, wanted);
}

/* ---- Stores ---------------------------------------------------------------------------------- */

static void add_fault(Builder *builder, ValueId fault, int element) {
  Stage *stage = builder->stage;
  const int own = compute(builder, fault);
  if (stage->fault == own || (stage->fault == NO_INSTRUCTION && element == 0))
    stage->fault = own;
  else
    stage->fault =
        append(builder, (Instruction){INSTRUCTION_PRIMITIVE,
                                      PRIMITIVE_OR,
                                      GRAPHRUN_BOOL,
                                      {stage->fault == NO_INSTRUCTION ? own : stage->fault, own},
                                      2,
                                      .lane = element,
                                      .carries_fault = true});
}

static void compute_root(Builder *builder, const Root *root) {
  const bool own_home = root->array && builder->fuser->homes[root->values[0]] == root->array;
  builder->root_map = map_shifted(&builder->maps, builder->stage->to_shape, root->axis,
                                  root->is_slice ? root->start : 0);
  builder->computing = own_home ? root->values[0] : NO_VALUE;
  if (root->array) {
    Store store = {root->fold ? STORE_FOLD : root->mask ? STORE_EXTRACT : STORE_ELEMENTS};
    for (int lane = 0; lane < root->run * root->array->parts; lane++)
      store.values[lane] = compute(builder, root->values[lane]);
    store.mask = root->mask ? compute(builder, root->mask) : NO_INSTRUCTION;
    store.result = root->array->index;
    if (root->fold) store.fold = root->fold->primitive, store.decisive = root->fold->bits;
    *ARENA_PUSH(builder->arena, builder->stage->stores, builder->stage->store_count) = store;
  }
  if (root->fault > VALUE_FALSE) add_fault(builder, root->fault, 0);
  for (int i = 0; root->faults && i < root->run; i++)
    if (root->faults[i] > VALUE_FALSE) add_fault(builder, root->faults[i], i);
  note_node(builder, root->fold ? root->fold->node : root->output);
}

static void add_store_accesses(Builder *builder, const Root *roots, int count) {
  Stage *stage = builder->stage;
  Store *store = stage->stores;
  stage->load_count = stage->access_count;
  for (const Root *root = roots; root < roots + count; root++) {
    if (!root->array) continue;
    const Map *map = root->mask
                         ? nullptr
                         : map_shifted(&builder->maps, stage->to_shape, root->axis, root->start);
    store++->access = stage->access_count;
    *ARENA_PUSH(builder->arena, stage->accesses, stage->access_count) =
        access_make(root->array, map, root->run);
  }
}

static int compare_lines(const void *left, const void *right) {
  return (*(const Element *const *)left)->line - (*(const Element *const *)right)->line;
}

static Stage empty_stage(const Root *roots, int count) {
  Stage stage = {*roots->shape, roots->shape, .fault = NO_INSTRUCTION, .fold_axis = NO_AXIS};
  for (const Root *root = roots; root < roots + count; root++) {
    if (!root->fold) continue;
    const Folding *folding = root->fold->detail;
    stage.fold_axis = folding->axis;
    stage.fold_chunk = folding->chunk;
    if (dtype_is(root->fold->dtype, KIND_FLOAT)) stage.fold_lanes = folding->lanes;
  }
  return stage;
}

static void split_space(Stage *stage, Split split) {
  int64_t *size = &stage->space.dims[split.axis];
  memmove(size + 1, size, (size_t)(stage->space.rank++ - split.axis) * sizeof *size);
  size[0] /= split.inner;
  size[1] = split.inner;
  stage->fold_axis += stage->fold_axis > split.axis;
}

void build_stage(Fuser *fuser, Stage *stage, const Root *roots, int count) {
  for (Stage empty = empty_stage(roots, count);;) {
    *stage = empty;
    Builder builder = {fuser,
                       fuser->arena,
                       fuser->program,
                       stage,
                       {fuser->arena, &stage->space},
                       .split = {NO_AXIS}};
    stage->to_shape = map_of_space(&builder.maps, stage->shape);
    for (int i = 0; i < count && builder.split.axis == NO_AXIS; i++)
      compute_root(&builder, &roots[i]);
    if (builder.split.axis == NO_AXIS) {
      add_store_accesses(&builder, roots, count);
      stage_mark_needed(stage);
      if (stage->nodes)
        qsort(stage->nodes, (size_t)stage->node_count, sizeof(const Element *), compare_lines);
      return;
    }
    split_space(&empty, builder.split);
  }
}
