#include "backends/cuda/bit_fields.h"

/* A field's length: an instruction's value, or else a number. */
typedef struct Length {
  int instruction, bits;
} Length;

/* The operands of an instruction of this primitive, or null. A shift by a constant is a shift. */
static const int *operands_of(const Stage *stage, int number, Primitive wanted) {
  const Instruction *instruction = &stage->instructions[number];
  Primitive primitive = instruction->primitive;
  if (primitive == PRIMITIVE_SHIFT_LEFT_BY) primitive = PRIMITIVE_SHIFT_LEFT;
  if (primitive == PRIMITIVE_SHIFT_RIGHT_BY) primitive = PRIMITIVE_SHIFT_RIGHT;
  const bool matches = instruction->kind == INSTRUCTION_PRIMITIVE && primitive == wanted;
  return matches ? instruction->operands : nullptr;
}

static bool is_known(const Stage *stage, int number, Scalar *bits) {
  *bits = stage->instructions[number].bits;
  return stage->instructions[number].kind == INSTRUCTION_CONSTANT;
}

static int width_of(const Stage *stage, int number) {
  return dtype_bits(stage->instructions[number].dtype);
}

static Scalar all_ones(const Stage *stage, int number) {
  return UINT64_MAX >> (64 - width_of(stage, number));
}

static bool is_all_ones(const Stage *stage, int number) {
  Scalar bits;
  return is_known(stage, number, &bits) && bits == all_ones(stage, number);
}

static bool is_complement(const Stage *stage, int number, int of) {
  Scalar a, b;
  if (is_known(stage, number, &a) && is_known(stage, of, &b)) return (a ^ b) == all_ones(stage, of);
  const int *flip = operands_of(stage, number, PRIMITIVE_XOR);
  return flip && flip[0] == of && is_all_ones(stage, flip[1]);
}

static bool match_run(Scalar bits, Length *length) {
  *length = (Length){NO_INSTRUCTION, bit_length(bits)};
  return bits && (bits & (bits + 1)) == 0;
}

/* ~(~0 << length) */
static bool match_low_ones(const Stage *stage, int number, Length *length) {
  Scalar bits;
  if (is_known(stage, number, &bits)) return match_run(bits, length);
  const int *flip = operands_of(stage, number, PRIMITIVE_XOR);
  const int *shift = flip ? operands_of(stage, flip[0], PRIMITIVE_SHIFT_LEFT) : nullptr;
  if (!shift || !is_all_ones(stage, flip[1]) || !is_all_ones(stage, shift[0])) return false;
  *length = (Length){shift[1]};
  return true;
}

/* low ones << position */
static bool match_mask(const Stage *stage, int number, int position, Length *length) {
  Scalar bits, count;
  if (is_known(stage, number, &bits) && is_known(stage, position, &count))
    return bits && (Scalar)__builtin_ctzll(bits) == count && match_run(bits >> count, length);
  const int *shift = operands_of(stage, number, PRIMITIVE_SHIFT_LEFT);
  return shift && shift[1] == position && match_low_ones(stage, shift[0], length);
}

static void declare(Text *text, const Stage *stage, int number, const char *function) {
  text_printf(text, "const %s v%d = %s%d(", emit_type(stage->instructions[number].dtype), number,
              function, width_of(stage, number) > 32 ? 64 : 32);
}

static void finish_with(Text *text, int position, Length length) {
  if (length.instruction == NO_INSTRUCTION)
    text_printf(text, "v%d, %d);\n", position, length.bits);
  else
    text_printf(text, "v%d, v%d);\n", position, length.instruction);
}

/* x >> position & low ones */
static bool emit_extraction(Text *text, const Stage *stage, int number, int moved, int ones) {
  Length length;
  const int *shift = operands_of(stage, moved, PRIMITIVE_SHIFT_RIGHT);
  if (!shift || !match_low_ones(stage, ones, &length)) return false;
  declare(text, stage, number, "extract_field");
  text_printf(text, "v%d, ", shift[0]);
  finish_with(text, shift[1], length);
  return true;
}

/* signed(x << up) >> down, by constants */
static bool emit_signed_extraction(Text *text, const Stage *stage, int number) {
  const int *lowering = operands_of(stage, number, PRIMITIVE_SHIFT_RIGHT);
  if (!lowering) return false;
  const Instruction *top = &stage->instructions[lowering[0]];
  const int *raising = top->kind == INSTRUCTION_BITCAST
                           ? operands_of(stage, top->operands[0], PRIMITIVE_SHIFT_LEFT)
                           : nullptr;
  const int width = width_of(stage, number);
  Scalar up, down;
  if (!raising || !is_known(stage, raising[1], &up) || !is_known(stage, lowering[1], &down) ||
      up > down || down >= (Scalar)width)
    return false;
  declare(text, stage, number, "extract_signed_field");
  text_printf(text, "v%d, %d, %d);\n", raising[0], (int)(down - up), width - (int)down);
  return true;
}

/* base & ~mask | value << position & mask */
static bool emit_insertion(Text *text, const Stage *stage, int number, int cleared, int placed) {
  const int *rest = operands_of(stage, cleared, PRIMITIVE_AND);
  const int *field = operands_of(stage, placed, PRIMITIVE_AND);
  for (int order = 0; rest && field && order < 4; order++) {
    const int i = order % 2, j = order / 2, mask = field[1 - j];
    const int *shift = operands_of(stage, field[j], PRIMITIVE_SHIFT_LEFT);
    Length length;
    if (!shift || !is_complement(stage, rest[1 - i], mask) ||
        !match_mask(stage, mask, shift[1], &length))
      continue;
    declare(text, stage, number, "insert_field");
    text_printf(text, "v%d, v%d, ", shift[0], rest[i]);
    finish_with(text, shift[1], length);
    return true;
  }
  return false;
}

bool emit_bit_field(Text *text, const Stage *stage, int instruction) {
  const Dtype dtype = stage->instructions[instruction].dtype;
  if (dtype_is(dtype, KIND_SIGNED)) return emit_signed_extraction(text, stage, instruction);
  if (!dtype_is(dtype, KIND_UNSIGNED)) return false;
  const int *both = operands_of(stage, instruction, PRIMITIVE_AND);
  const int *either = operands_of(stage, instruction, PRIMITIVE_OR);
  for (int i = 0; i < 2; i++)
    if ((both && emit_extraction(text, stage, instruction, both[i], both[1 - i])) ||
        (either && emit_insertion(text, stage, instruction, either[i], either[1 - i])))
      return true;
  return false;
}
