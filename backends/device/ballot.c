#include "backends/device/ballot.h"

#include "backends/device/arguments.h"

enum {
  /* A thread that makes whole bytes loads narrower elements 16 bytes at a time, which is faster. */
  NARROWEST_ELEMENT = 4,
  VOTES = 8 /* of each thread */
};

static bool is_primitive(const Instruction *instruction, Primitive primitive) {
  return instruction->kind == INSTRUCTION_PRIMITIVE && instruction->primitive == primitive;
}

/* Takes `a | b | ...` apart into `c ? 1 << n : 0`, and notes each `c` by its `n`. */
static bool find_bits(const Stage *stage, int number, int bits[CHAR_BIT], int depth) {
  const Instruction *instruction = &stage->instructions[number];
  const int *operands = instruction->operands;
  if (is_primitive(instruction, PRIMITIVE_OR) && depth < CHAR_BIT)
    return find_bits(stage, operands[0], bits, depth + 1) &&
           find_bits(stage, operands[1], bits, depth + 1);
  if (!is_primitive(instruction, PRIMITIVE_SELECT)) return false;
  const Instruction *set = &stage->instructions[operands[0]];
  const Instruction *clear = &stage->instructions[operands[1]];
  const int n = bit_length((uint8_t)set->bits) - 1;
  if (set->kind != INSTRUCTION_CONSTANT || clear->kind != INSTRUCTION_CONSTANT || clear->bits ||
      n < 0 || set->bits != (Scalar)1 << n || bits[n] != NO_INSTRUCTION)
    return false;
  bits[n] = operands[2];
  return true;
}

static bool is_in_eights(const Access *access) {
  return access->array && access->lanes == CHAR_BIT;
}

/* Whether `twin` does to `lane` of each record of eight what `model` does to the first. `twins`
 * notes the answers so far, by model. */
static bool is_twin(const Stage *stage, int model, int twin, int lane, int *twins) {
  if (twins[model] != NO_INSTRUCTION) return twins[model] == twin;
  twins[model] = twin;
  const Instruction *a = &stage->instructions[model], *b = &stage->instructions[twin];
  if (a->kind != b->kind || a->dtype != b->dtype || a->kind == INSTRUCTION_GATHER) return false;
  if (a->kind == INSTRUCTION_CONSTANT) return model == twin;
  if (a->kind == INSTRUCTION_LOAD)
    return is_in_eights(&stage->accesses[a->access])
               ? a->access == b->access && a->lane == 0 && b->lane == lane
               : model == twin;
  if (a->kind == INSTRUCTION_PRIMITIVE && a->primitive != b->primitive) return false;
  for (int i = 0; i < needed_operands(a); i++)
    if (!is_twin(stage, a->operands[i], b->operands[i], lane, twins)) return false;
  return true;
}

static bool bits_are_in_order(const Stage *stage, const int *bits, bool big_endian, int *twins) {
  for (int lane = 0; lane < CHAR_BIT; lane++) {
    const int flip = big_endian ? CHAR_BIT - 1 : 0;
    for (int i = 0; i < stage->instruction_count; i++) twins[i] = NO_INSTRUCTION;
    if (bits[lane ^ flip] == NO_INSTRUCTION || bits[flip] == NO_INSTRUCTION ||
        !is_twin(stage, bits[flip], bits[lane ^ flip], lane, twins))
      return false;
  }
  return true;
}

/* It needs only the instructions that have twins, loads single elements, and stores nothing. */
static const Stage *stage_of_one_bit(Arena *arena, const Stage *stage, const int *twins) {
  Stage *bit = arena_copy(arena, stage, sizeof *stage);
  bit->access_count = stage->load_count, bit->store_count = 0;
  bit->accesses = arena_copy(arena, stage->accesses, (size_t)stage->load_count * sizeof(Access));
  bit->instructions = arena_copy(arena, stage->instructions,
                                 (size_t)stage->instruction_count * sizeof(Instruction));
  for (Access *access = bit->accesses; access < bit->accesses + bit->load_count; access++)
    if (is_in_eights(access)) access->lanes = 1, access->size /= CHAR_BIT;
  for (int i = 0; i < stage->instruction_count; i++)
    bit->instructions[i].needed = twins[i] != NO_INSTRUCTION;
  return bit;
}

/* Wide elements without gaps, and scalars. A warp stores its four bytes at once. */
static bool assume_layout(Form *form, const int64_t *words) {
  const Stage *stage = form->stage;
  const uint64_t all_axes = (UINT64_C(1) << form->axes) - 1;
  Body *body = &form->quick;
  body->batch = sizeof(uint32_t), body->in_row = false;
  for (int i = 0; i < stage->access_count; i++) {
    if (form->access_words[i] == UNUSED) continue;
    const Access *access = &stage->accesses[i];
    const Pattern found = pattern_of(form, body, words, i);
    const bool suits = i >= stage->load_count ? found.flat && found.width
                       : is_in_eights(access)
                           ? found.flat && access->size >= CHAR_BIT * NARROWEST_ELEMENT
                           : found.still == all_axes;
    if (!suits) return false;
    body->patterns[i] = found;
    if (i < stage->load_count) body->patterns[i].width = 0;
  }
  return true;
}

bool ballot_try(Arena *arena, Form *form, const int64_t *words) {
  const Stage *stage = form->stage;
  const Access *store = &stage->accesses[stage->access_count - 1];
  if (!form->has_warps || stage->store_count != 1 || store->size != 1 ||
      stage->fault != NO_INSTRUCTION)
    return false;
  int bits[CHAR_BIT], *twins = ARENA_NEW(arena, int, stage->instruction_count);
  for (int n = 0; n < CHAR_BIT; n++) bits[n] = NO_INSTRUCTION;
  if (!find_bits(stage, stage->stores[0].values[0], bits, 0)) return false;
  const bool big_endian = bits_are_in_order(stage, bits, true, twins);
  if (!(big_endian || bits_are_in_order(stage, bits, false, twins)) || !assume_layout(form, words))
    return false;
  form->ballot = (Ballot){stage_of_one_bit(arena, stage, twins),
                          bits[big_endian ? CHAR_BIT - 1 : 0], big_endian, form->quick};
  form->ballot.body.batch = 1, form->ballot.body.spread = VOTES, form->ballot.body.in_row = true;
  return true;
}
