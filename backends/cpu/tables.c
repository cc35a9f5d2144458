#include "backends/cpu/tables.h"

#include <string.h>

enum { NO_KEY = -1, ANY_KEY = -2 /* a constant's */, COSTLIEST = 1 << 20 };
enum { MOST_INSTRUCTIONS = 4096 }; /* each may take 2 KiB */
enum { FEWEST_GATHERED = 4 * TABLE_ENTRIES };

/* What is known of an instruction. */
typedef struct Entry {
  int key;      /* the instruction, of one byte, whose value decides this one's */
  int cost;     /* from there */
  bool leaves;  /* something needs it that has another key */
  char *values; /* for each value of the key, once they are worked out */
} Entry;

typedef struct Tabulation {
  Arena *arena;
  const Stage *stage;
  const Loops *loops;
  Entry *entries;
} Tabulation;

static int own_cost(const Stage *stage, const Instruction *instruction) {
  if (instruction->kind == INSTRUCTION_CAST) return dtype_size(instruction->dtype);
  if (instruction->kind != INSTRUCTION_PRIMITIVE) return 0;
  return primitive_table[instruction->primitive].cost *
         dtype_size(stage->instructions[instruction->operands[0]].dtype);
}

static Entry derive(const Tabulation *t, int number) {
  const Instruction *instruction = &t->stage->instructions[number];
  if (instruction->kind == INSTRUCTION_CONSTANT) return (Entry){ANY_KEY};
  const bool loads =
      instruction->kind == INSTRUCTION_LOAD || instruction->kind == INSTRUCTION_GATHER;
  Entry entry = {loads ? NO_KEY : ANY_KEY, own_cost(t->stage, instruction)};
  for (int i = 0; entry.key != NO_KEY && i < needed_operands(instruction); i++) {
    const Entry *operand = &t->entries[instruction->operands[i]];
    if (operand->key == ANY_KEY) continue;
    entry.key = entry.key == ANY_KEY || entry.key == operand->key ? operand->key : NO_KEY;
    entry.cost = (int)min64(entry.cost + operand->cost, COSTLIEST);
  }
  if (entry.key >= 0) return entry;
  return (Entry){dtype_size(instruction->dtype) == 1 ? number : NO_KEY};
}

static void find_keys(Tabulation *t) {
  const Stage *stage = t->stage;
  for (int i = 0; i < stage->instruction_count; i++) {
    const Instruction *instruction = &stage->instructions[i];
    t->entries[i] = instruction->needed ? derive(t, i) : (Entry){NO_KEY};
    for (int j = 0; instruction->needed && j < needed_operands(instruction); j++) {
      Entry *operand = &t->entries[instruction->operands[j]];
      operand->leaves |= operand->key != t->entries[i].key;
    }
  }
  if (stage->fault != NO_INSTRUCTION) t->entries[stage->fault].leaves = true;
  for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
    for (int lane = 0; lane < stage->accesses[store->access].lanes; lane++)
      t->entries[store->values[lane]].leaves = true;
    if (store->mask != NO_INSTRUCTION) t->entries[store->mask].leaves = true;
  }
}

/* ---- The tables ------------------------------------------------------------------------------ */

static Cursor cursor_on(const Tabulation *t, int number, char *values) {
  return (Cursor){values, (size_t)dtype_size(t->stage->instructions[number].dtype) * GROUP};
}

static void compute(const Tabulation *t, int number, char *values) {
  const Instruction *instruction = &t->stage->instructions[number];
  const Dtype from = t->stage->instructions[instruction->operands[0]].dtype;
  Cursor cursors[1 + MAX_OPERANDS] = {cursor_on(t, number, values)};
  for (int i = 0; i < MAX_OPERANDS; i++) {
    const int operand = instruction->operands[i < instruction->operand_count ? i : 0];
    cursors[1 + i] = cursor_on(t, operand, t->entries[operand].values);
  }
  Loop *loop = instruction->kind == INSTRUCTION_CAST
                   ? t->loops->casts[from][instruction->dtype]
                   : t->loops->primitives[instruction->primitive][from];
  loop(TABLE_ENTRIES / GROUP, cursors, (const int[]){0, 1, 2, 3});
}

static char *work_out(const Tabulation *t, int number) {
  const Instruction *instruction = &t->stage->instructions[number];
  const int key = t->entries[number].key, size = dtype_size(instruction->dtype);
  if (key != ANY_KEY && key != number && !instruction_computes(instruction))
    return t->entries[instruction->operands[0]].values;
  char *values = arena_array(t->arena, TABLE_ENTRIES, (size_t)size);
  if (key == ANY_KEY)
    t->loops->copy((Plane){values, 0, size}, (Plane){(char *)&instruction->bits}, 1, TABLE_ENTRIES,
                   size);
  else if (key == number)
    for (int i = 0; i < TABLE_ENTRIES; i++) values[i] = (char)i;
  else
    compute(t, number, values);
  return values;
}

/* `*done` counts the instructions, from the first, that have their values. */
static const char *table_of(Tabulation *t, int number, int *done) {
  for (; *done <= number; ++*done)
    if (t->entries[*done].key != NO_KEY) t->entries[*done].values = work_out(t, *done);
  return t->entries[number].values;
}

/* Whether a byte decides which element of one table a gather takes, often enough to copy them. */
static bool gathers_by_byte(const Tabulation *t, const Instruction *gather) {
  if (!gather->needed || gather->kind != INSTRUCTION_GATHER) return false;
  const Access *access = &t->stage->accesses[gather->access];
  return t->entries[gather->operands[0]].key >= 0 && access->lanes == 1 &&
         access_is_uniform(t->stage, access) && shape_count(&t->stage->space) >= FEWEST_GATHERED;
}

/* A byte that cannot occur may give an index beyond the array. */
static void gather_by_byte(Tabulation *t, Instruction *gather, int *done) {
  const Access *access = &t->stage->accesses[gather->access];
  const int64_t last = access->array->shape->dims[access->gather_axis] - 1;
  int64_t *indices =
      arena_copy(t->arena, table_of(t, gather->operands[0], done), TABLE_ENTRIES * sizeof *indices);
  for (int i = 0; i < TABLE_ENTRIES; i++) indices[i] = clamp64(indices[i], 0, last);
  gather->operands[0] = t->entries[gather->operands[0]].key;
  gather->table = indices;
}

const Stage *tabulate(Arena *arena, const Stage *stage, const Loops *loops) {
  const int count = stage->instruction_count;
  if (count > MOST_INSTRUCTIONS) return stage;
  Tabulation t = {arena, stage, loops, ARENA_NEW(arena, Entry, count)};
  find_keys(&t);
  Stage *result = arena_copy(arena, stage, sizeof *stage);
  result->instructions =
      arena_copy(arena, stage->instructions, (size_t)count * sizeof(Instruction));
  for (int i = 0, done = 0; i < count; i++) {
    const Entry *entry = &t.entries[i];
    if (gathers_by_byte(&t, &stage->instructions[i]))
      gather_by_byte(&t, &result->instructions[i], &done);
    if (entry->key < 0 || entry->key == i || !entry->leaves) continue;
    if (i == stage->fault && !memchr(table_of(&t, i, &done), true, TABLE_ENTRIES))
      result->fault = NO_INSTRUCTION;
    if (entry->cost >= loops->look_up_costs[dtype_size(stage->instructions[i].dtype)])
      result->instructions[i] = (Instruction){INSTRUCTION_LOOK_UP,
                                              .dtype = stage->instructions[i].dtype,
                                              {entry->key},
                                              1,
                                              .table = table_of(&t, i, &done)};
  }
  stage_mark_needed(result);
  return result;
}
