/* Where all the operands are equally narrow and the work is 32 bits wide, compiled code takes the
 * elements out of 32-bit words, and puts the results back so. Shifts then do for the shuffles that
 * would widen and narrow them, since it does not matter which lane has which element.
 *
 * `i` counts words, and `j` the elements of one. No variable is narrow, or the compiler would pack
 * its vectors after all. */
#include "backends/cpu/source/writer.h"

enum { WORD_BITS = 32 };

static bool is_wide(const Instruction *instruction) {
  return dtype_bits(instruction->dtype) == WORD_BITS;
}

/* Only a load may be widened, and only for a store may a value be narrowed. */
static bool suits_words(const Stage *stage, const Instruction *instruction) {
  if (instruction_has_hasty_twin(instruction) ||
      instruction_is(instruction, PRIMITIVE_FROM_FLOAT16) ||
      instruction_is(instruction, PRIMITIVE_TO_FLOAT16) ||
      instruction_is(instruction, PRIMITIVE_ROUND_FLOAT16) ||
      dtype_bits(instruction->dtype) > WORD_BITS)
    return false;
  for (int i = 0; i < needed_operands(instruction); i++) {
    const Instruction *operand = &stage->instructions[instruction->operands[i]];
    if (!is_wide(operand) && operand->dtype != GRAPHRUN_BOOL &&
        !(operand->kind == INSTRUCTION_LOAD && is_wide(instruction)))
      return false;
  }
  return true;
}

int elements_in_word(const CpuKernel *kernel) {
  const Stage *stage = kernel->stage;
  if (!kernel->nests || !kernel->stores_only_elements) return 1;
  const int size = kernel->ports[kernel->leading_store].size;
  bool suits = size < (int)sizeof(uint32_t), has_wide_work = false;
  for (int i = 0; i < stage->access_count; i++)
    suits &= kernel->ports[i].spacing == SPACING_COLUMN ||
             (kernel->ports[i].size == size && stage->accesses[i].lanes == 1);
  for (const Instruction *at = stage->instructions;
       at < stage->instructions + stage->instruction_count; at++) {
    suits &= !at->needed || suits_words(stage, at);
    has_wide_work |= at->needed && is_wide(at);
  }
  return suits && has_wide_work ? (int)sizeof(uint32_t) / size : 1;
}

void read_from_word(Writer *w, int instruction, int cursor) {
  const int bits = WORD_BITS / w->in_word;
  const bool is_signed = dtype_is(w->stage->instructions[instruction].dtype, KIND_SIGNED);
  text_printf(&w->body, "const int32_t v%d = (%s)(AT(uint32_t, a%d)[i] << (%d - j * %d)) >> %d;\n",
              instruction, is_signed ? "int32_t" : "uint32_t", cursor, WORD_BITS - bits, bits,
              WORD_BITS - bits);
}

bool narrow_for_word(Writer *w, int instruction) {
  const Instruction *cast = &w->stage->instructions[instruction];
  if (w->in_word == 1 || cast->kind != INSTRUCTION_CAST || is_wide(cast)) return false;
  text_printf(&w->body, "const int32_t v%d = v%d;\n", instruction, cast->operands[0]);
  return true;
}

void store_in_word(Writer *w, const char *target, int cursor, int value) {
  const int bits = WORD_BITS / w->in_word;
  text_printf(&w->before_word, "uint32_t word%d = 0;\n", cursor);
  text_printf(&w->body, "word%d |= ((uint32_t)v%d & %d) << j * %d;\n", cursor, value,
              (1 << bits) - 1, bits);
  text_printf(&w->after_word, "AT(uint32_t, %s)[i] = word%d;\n", target, cursor);
}

const char *loop_over_words(const Writer *w) {
  return arena_printf(w->body.arena,
                      "#pragma omp simd\nfor (int i = 0; i < SPAN / %d; i++) {\n%s"
                      "#pragma GCC unroll 4\nfor (int j = 0; j < %d; j++) {\n%s}\n%s}\n",
                      w->in_word, w->before_word.data, w->in_word, w->body.data,
                      w->after_word.data);
}
