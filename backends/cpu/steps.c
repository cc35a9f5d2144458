#include "backends/cpu/steps.h"

#include <limits.h>
#include <string.h>

#include "backends/cpu/idioms.h"

typedef struct Translation {
  Steps *steps;
  Arena *arena;
  const Stage *stage;
  const Loops *loops;
  int *origins;            /* by instruction: the one whose elements it shares, often itself */
  int *last_uses;          /* by origin; INT_MAX if it is needed after the last step */
  int *targets;            /* by origin: the store's cursor to which it is written directly */
  int (*lanes)[MAX_LANES]; /* by access: the load of each lane */
  bool *split;             /* by access */
  int *users;              /* the steps' */
  const Fit *fits;         /* by instruction */
  int *free_slots[sizeof(Scalar) + 1], free_counts[sizeof(Scalar) + 1]; /* by size */
} Translation;

static int add_cursor(Translation *t, Place place) {
  *ARENA_PUSH(t->arena, t->steps->places, t->steps->cursor_count) = place;
  return t->steps->cursor_count - 1;
}

static int take_slot(Translation *t, int size) {
  return t->free_counts[size] ? t->free_slots[size][--t->free_counts[size]]
                              : add_cursor(t, (Place){size});
}

static void release_slot(Translation *t, int cursor) {
  const Place *place = &t->steps->places[cursor];
  if (cursor >= t->stage->access_count && !place->constant)
    t->free_slots[place->size][t->free_counts[place->size]++] = cursor;
}

/* Frees the slot of an operand that this instruction is the last to need. */
static void release_operand(Translation *t, int operand, int user) {
  const int origin = t->origins[operand];
  if (t->last_uses[origin] != user) return;
  release_slot(t, t->steps->cursors[origin]);
  t->last_uses[origin] = NO_INSTRUCTION;
}

static const int *uses_of_idiom(const Translation *t, const Fit *fit, int result) {
  int *uses = ARENA_NEW(t->arena, int, 1 + IDIOM_OPERANDS);
  for (int i = 0; i <= IDIOM_OPERANDS; i++)
    uses[i] = fit->operands[i] == NO_INSTRUCTION ? result : t->steps->cursors[fit->operands[i]];
  return uses;
}

static void add_step(Translation *t, Step step, const int *uses, int count) {
  step.uses = arena_copy(t->arena, uses, (size_t)count * sizeof *uses);
  *ARENA_PUSH(t->arena, t->steps->steps, t->steps->step_count) = step;
  const Fit *fit = step.kind == STEP_INSTRUCTION ? &t->fits[step.source] : &(Fit){};
  if (fit->loop) step.loop = fit->loop, step.uses = uses_of_idiom(t, fit, uses[0]);
  if (!fit->absorbed)
    *ARENA_PUSH(t->arena, t->steps->with_idioms, t->steps->count_with_idioms) = step;
}

static void count_users(Translation *t) {
  const Stage *stage = t->stage;
  for (const Instruction *user = stage->instructions;
       user < stage->instructions + stage->instruction_count; user++)
    for (int i = 0; user->needed && i < needed_operands(user); i++) t->users[user->operands[i]]++;
  if (stage->fault != NO_INSTRUCTION) t->users[stage->fault]++;
  for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
    for (int lane = 0; lane < stage->accesses[store->access].lanes; lane++)
      t->users[store->values[lane]]++;
    if (store->mask != NO_INSTRUCTION) t->users[store->mask]++;
  }
}

static void find_origins(Translation *t) {
  const Stage *stage = t->stage;
  for (int i = 0; i < stage->instruction_count; i++) {
    const Instruction *instruction = &stage->instructions[i];
    int *origin = &t->origins[i];
    *origin = i;
    t->targets[i] = NO_CURSOR;
    if (!instruction->needed) continue;
    if (instruction->kind == INSTRUCTION_BITCAST || instruction->kind == INSTRUCTION_CHECK)
      *origin = t->origins[instruction->operands[0]];
    if (instruction->kind == INSTRUCTION_LOAD) {
      int *first = &t->lanes[instruction->access][instruction->lane];
      if (*first == NO_INSTRUCTION) *first = i;
      *origin = *first;
    }
    for (int j = 0; instruction_computes(instruction) && j < instruction->operand_count; j++)
      t->last_uses[t->origins[instruction->operands[j]]] = i;
  }
}

static void keep_results(Translation *t) {
  const Stage *stage = t->stage;
  if (stage->fault != NO_INSTRUCTION) t->last_uses[t->origins[stage->fault]] = INT_MAX;
  for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
    const int lanes = stage->accesses[store->access].lanes, first = t->origins[store->values[0]];
    for (int lane = 0; lane < lanes; lane++)
      t->last_uses[t->origins[store->values[lane]]] = INT_MAX;
    if (store->mask != NO_INSTRUCTION) t->last_uses[t->origins[store->mask]] = INT_MAX;
    if (lanes == 1 && store->kind == STORE_ELEMENTS && t->targets[first] == NO_CURSOR)
      t->targets[first] = store->access;
  }
}

/* The fold that does an instruction too, if there is one. */
static FoldStep fold_through(const Translation *t, Primitive fold, const Instruction *last) {
  const Instruction *x = &t->stage->instructions[last->operands[0]];
  const Instruction *k = &t->stage->instructions[last->operands[1]];
  if (last->kind == INSTRUCTION_PRIMITIVE && last->primitive == PRIMITIVE_SORT_KEY)
    return (FoldStep){t->loops->folds_of_keys[fold][x->dtype], k->bits};
  if (last->kind != INSTRUCTION_CAST || fold != PRIMITIVE_ADD) return (FoldStep){};
  const Dtype total = dtype_is(last->dtype, KIND_UNSIGNED)
                          ? dtype_of(KIND_SIGNED, dtype_size(last->dtype))
                          : last->dtype;
  return (FoldStep){t->loops->sums[x->dtype][total]};
}

static void choose_fold(Translation *t, int number) {
  const Store *store = &t->stage->stores[number];
  const int value = store->values[0];
  const Instruction *last = &t->stage->instructions[value];
  FoldStep *fold = &t->steps->folds[number];
  if (t->users[value] == 1 && instruction_computes(last))
    *fold = fold_through(t, store->fold, last);
  if (!fold->loop) {
    fold->loop = t->loops->folds[store->fold][last->dtype];
    return;
  }
  t->users[value] = 0;
  t->last_uses[t->origins[last->operands[0]]] = INT_MAX;
}

/* An idiom reads all its operands at its last instruction. */
static void choose_idioms(Translation *t) {
  t->fits = fit_idioms(t->arena, t->stage, t->loops, t->users);
  for (int i = 0; i < t->stage->instruction_count; i++)
    for (int j = 1; t->fits[i].loop && j <= IDIOM_OPERANDS; j++) {
      const int operand = t->fits[i].operands[j];
      if (operand != NO_INSTRUCTION && t->last_uses[t->origins[operand]] < i)
        t->last_uses[t->origins[operand]] = i;
    }
}

static int translate_constant(Translation *t, const Instruction *instruction) {
  const int size = dtype_size(instruction->dtype);
  char *group = arena_array(t->arena, 1, (size_t)size * GROUP + CACHE_LINE);
  group += -(uintptr_t)group % CACHE_LINE;
  t->loops->copy((Plane){group, 0, size}, (Plane){(char *)&instruction->bits}, 1, GROUP, size);
  return add_cursor(t, (Place){size, group});
}

/* The first load from a record takes all its lanes apart. */
static void translate_split(Translation *t, int access_number) {
  const Access *access = &t->stage->accesses[access_number];
  const int size = access->size / access->lanes, *loads = t->lanes[access_number];
  int uses[MAX_LANES + 1];
  for (int lane = 0; lane < access->lanes; lane++) uses[lane] = take_slot(t, size);
  for (int lane = 0; lane < access->lanes; lane++) {
    if (loads[lane] == NO_INSTRUCTION)
      release_slot(t, uses[lane]);
    else
      t->steps->cursors[loads[lane]] = uses[lane];
  }
  uses[access->lanes] = access_number;
  add_step(t, (Step){t->loops->split[size][access->lanes], nullptr, STEP_SPLIT, access_number},
           uses, access->lanes + 1);
  t->split[access_number] = true;
}

static int translate_computation(Translation *t, int number) {
  const Instruction *instruction = &t->stage->instructions[number];
  const Dtype from = t->stage->instructions[instruction->operands[0]].dtype;
  int uses[1 + MAX_OPERANDS];
  for (int i = 0; i < MAX_OPERANDS; i++) {
    const int operand = instruction->operands[i < instruction->operand_count ? i : 0];
    uses[1 + i] = t->steps->cursors[operand];
    if (instruction->kind != INSTRUCTION_GATHER) release_operand(t, operand, number);
  }
  const Fit *fit = &t->fits[number];
  for (int i = 1; fit->loop && i <= IDIOM_OPERANDS; i++)
    if (fit->operands[i] != NO_INSTRUCTION) release_operand(t, fit->operands[i], number);
  uses[0] = t->targets[number] != NO_CURSOR ? t->targets[number]
                                            : take_slot(t, dtype_size(instruction->dtype));
  Step step = {nullptr, nullptr, STEP_INSTRUCTION, number};
  if (instruction->kind == INSTRUCTION_GATHER)
    step.kind = STEP_GATHER;
  else if (instruction->kind == INSTRUCTION_CAST)
    step.loop = t->loops->casts[from][instruction->dtype];
  else if (instruction->kind == INSTRUCTION_LOOK_UP)
    step.loop = t->loops->look_up[dtype_size(instruction->dtype)];
  else
    step.loop = t->loops->primitives[instruction->primitive][from];
  if (instruction->kind == INSTRUCTION_LOOK_UP)
    uses[2] = add_cursor(t, (Place){dtype_size(instruction->dtype), instruction->table});
  add_step(t, step, uses, COUNT_OF(uses));
  if (step.kind == STEP_GATHER) release_operand(t, instruction->operands[0], number);
  return uses[0];
}

static int translate(Translation *t, int number) {
  const Instruction *instruction = &t->stage->instructions[number];
  if (t->origins[number] != number) return t->steps->cursors[t->origins[number]];
  if (instruction_computes(instruction)) return translate_computation(t, number);
  if (instruction->kind == INSTRUCTION_CONSTANT) return translate_constant(t, instruction);
  if (t->stage->accesses[instruction->access].lanes == 1) return instruction->access;
  if (!t->split[instruction->access]) translate_split(t, instruction->access);
  return t->steps->cursors[number];
}

/* The access whose whole records a store only copies, or NO_CURSOR. */
static int copied_access(const Translation *t, const Store *store) {
  const int lanes = t->stage->accesses[store->access].lanes;
  const int access = t->stage->instructions[t->origins[store->values[0]]].access;
  for (int lane = 0; lane < lanes; lane++) {
    const Instruction *load = &t->stage->instructions[t->origins[store->values[lane]]];
    if (load->kind != INSTRUCTION_LOAD || load->access != access || load->lane != lane)
      return NO_CURSOR;
  }
  return t->stage->accesses[access].lanes == lanes ? access : NO_CURSOR;
}

static int translate_store(Translation *t, int number) {
  const Store *store = &t->stage->stores[number];
  const Access *access = &t->stage->accesses[store->access];
  const int value = store->values[0];
  if (!t->users[value]) return t->steps->cursors[t->stage->instructions[value].operands[0]];
  if (access->lanes == 1) return t->steps->cursors[value];
  int uses[1 + MAX_LANES] = {store->access};
  for (int lane = 0; lane < access->lanes; lane++)
    uses[1 + lane] = t->steps->cursors[store->values[lane]];
  Loop *join = t->loops->join[access->size / access->lanes][access->lanes];
  add_step(t, (Step){join, nullptr, STEP_JOIN, number}, uses, 1 + access->lanes);
  return store->access;
}

/* ---- A stage whose one store takes whole records from a table -------------------------------- */

static bool only_stores_a_gather(const Translation *t) {
  const Stage *stage = t->stage;
  if (stage->store_count != 1 || stage->stores->kind != STORE_ELEMENTS) return false;
  const int *values = stage->stores->values, lanes = stage->accesses[stage->stores->access].lanes;
  const Instruction *first = &stage->instructions[values[0]];
  for (int lane = 0; lane < lanes; lane++) {
    const Instruction *gather = &stage->instructions[values[lane]];
    if (gather->kind != INSTRUCTION_GATHER || gather->table || gather->lane != lane ||
        t->users[values[lane]] > 1 || gather->access != first->access ||
        gather->operands[0] != first->operands[0])
      return false;
  }
  return stage->accesses[first->access].lanes == lanes;
}

static void set_gather_aside(Translation *t) {
  const Store *store = t->stage->stores;
  for (int lane = 0; lane < t->stage->accesses[store->access].lanes; lane++)
    t->users[store->values[lane]] = 0;
  t->last_uses[t->origins[t->stage->instructions[store->values[0]].operands[0]]] = INT_MAX;
}

static int translate_record_gather(Translation *t) {
  const Store *store = t->stage->stores;
  const int index = t->steps->cursors[t->stage->instructions[store->values[0]].operands[0]];
  const int uses[] = {store->access, index, index, index};
  add_step(t, (Step){nullptr, nullptr, STEP_GATHER, store->values[0]}, uses, COUNT_OF(uses));
  return store->access;
}

/* ---- The whole ------------------------------------------------------------------------------- */

void steps_build(Steps *steps, Arena *arena, const Stage *stage, const Loops *loops) {
  const int count = stage->instruction_count;
  *steps = (Steps){.cursors = ARENA_NEW(arena, int, count),
                   ARENA_NEW(arena, int, stage->store_count),
                   ARENA_NEW(arena, FoldStep, stage->store_count),
                   ARENA_NEW(arena, int, count)};
  Translation t = {steps,
                   arena,
                   stage,
                   loops,
                   ARENA_NEW(arena, int, count),
                   ARENA_NEW(arena, int, count),
                   ARENA_NEW(arena, int, count),
                   arena_array(arena, (size_t)stage->access_count, sizeof *t.lanes),
                   ARENA_NEW(arena, bool, stage->access_count),
                   steps->users};
  memset(t.lanes, NO_INSTRUCTION, (size_t)stage->access_count * sizeof *t.lanes);
  for (size_t size = 1; size <= sizeof(Scalar); size *= 2)
    t.free_slots[size] = ARENA_NEW(arena, int, count + MAX_LANES);
  for (int i = 0; i < stage->access_count; i++) add_cursor(&t, (Place){stage->accesses[i].size});
  find_origins(&t);
  keep_results(&t);
  count_users(&t);
  for (int i = 0; i < stage->store_count; i++)
    if (stage->stores[i].kind == STORE_FOLD) choose_fold(&t, i);

  const bool only_copies = stage->store_count == 1 && stage->fault == NO_INSTRUCTION &&
                           !stage_extracts(stage) && copied_access(&t, stage->stores) != NO_CURSOR;
  if (only_copies) {
    steps->sources[0] = copied_access(&t, stage->stores);
    return;
  }
  steps->takes_records = only_stores_a_gather(&t);
  if (steps->takes_records) set_gather_aside(&t);
  choose_idioms(&t);
  for (int i = 0; i < count; i++) steps->cursors[i] = t.users[i] ? translate(&t, i) : NO_CURSOR;
  for (int i = 0; i < stage->store_count; i++)
    steps->sources[i] = steps->takes_records ? translate_record_gather(&t) : translate_store(&t, i);
}
