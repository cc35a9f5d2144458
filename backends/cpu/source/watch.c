/* What compiled code does about the values that it cannot handle at full speed.
 *
 * It first takes a span with the hasty functions of ops/hasty.h. At a doubt it takes the span
 * again, and the next few, with the careful ones: such values tend to come together. A fault that
 * is still there, or an argument that needs the maths library, sends all its work back to the
 * interpreter. */
#include <limits.h>

#include "backends/cpu/liveness.h"
#include "backends/cpu/source/writer.h"
#include "backends/emitter.h"

enum { CAREFUL_SPANS = 32 };

/* The first caller decides the width. */
static void declare_redo(Writer *w, int flag_bits) {
  if (w->finally.length) return;
  text_printf(&w->before, "_Alignas(64) uint%d_t redo[SPAN] = {0};\n", flag_bits);
  text_printf(&w->finally,
              "uint%d_t any = 0;\nfor (int i = 0; i < SPAN; i++) any |= redo[i];\nif (any) "
              "signals[%d] = 1;\n",
              flag_bits, SIGNAL_REDO);
}

/* Flags of one byte make the compiler take four vectors of floats at a time, or eight of doubles.
 * That hides the latency of a long function, and pays even where no flag can be set. */
static void set_pace(Writer *w) {
  if (!w->paced) text_printf(&w->body, "redo[i] |= streams >> 31;\n");
  w->paced = true;
  declare_redo(w, CHAR_BIT);
}

void write_watched_call(Writer *w, int number) {
  const Instruction *call = &w->stage->instructions[number];
  const char *type = emit_type(call->dtype), *name = primitive_table[call->primitive].name;
  const int x = call->operands[0], y = call->operands[call->operand_count - 1];
  text_printf(&w->body,
              "const %s v%d = HASTY ? hasty_%s_%s(v%d, v%d, &doubt_%s) : %s_%s(v%d, v%d, 0);\n",
              type, number, name, type, x, y, type, name, type, x, y);
  if (w->doubted != GRAPHRUN_FLOAT64) w->doubted = call->dtype;
  if (primitive_is_elementary(call->primitive)) set_pace(w);
  if (instruction_may_need_library(call))
    text_printf(&w->body, "if (!HASTY) redo[i] |= needs_library_%s_%s(v%d, v%d);\n", name, type, x,
                y);
}

/* The bits of the narrowest value from which a Bool is made. */
static int narrowest_compared(const Writer *w, int flag) {
  bool *feeds = ARENA_NEW(w->body.arena, bool, flag + 1);
  int bits = dtype_bits(GRAPHRUN_UINT64);
  feeds[flag] = true;
  for (int i = flag; i >= 0; i--) {
    const Instruction *instruction = &w->stage->instructions[i];
    if (!feeds[i] || instruction->kind == INSTRUCTION_CONSTANT) continue;
    if (instruction->dtype != GRAPHRUN_BOOL || instruction->kind == INSTRUCTION_LOAD)
      bits = (int)min64(bits, dtype_bits(instruction->dtype));
    else
      for (int j = 0; j < needed_operands(instruction); j++) feeds[instruction->operands[j]] = true;
  }
  return bits;
}

/* Flags that are as wide as what is compared need no packing. In haste a fault may be false,
 * and so only raises doubt. */
bool report_fault(Writer *w, Segment segment) {
  const int fault =
      w->stage->fault == NO_INSTRUCTION ? NO_CURSOR : w->steps->cursors[w->stage->fault];
  if (fault == NO_CURSOR || w->written[fault] == NO_INSTRUCTION || fault < w->stage->access_count ||
      !is_left_alone(w->kernel, fault, segment.end))
    return false;
  define_variable(w, w->written[fault]);
  declare_redo(w, narrowest_compared(w, w->written[fault]));
  if (w->doubted)
    text_printf(&w->body, "if (HASTY) doubt_%s |= v%d ? -1 : 0; else ", emit_type(w->doubted),
                w->written[fault]);
  text_printf(&w->body, "redo[i] = v%d ? -1 : redo[i];\n", w->written[fault]);
  w->written[fault] = NO_INSTRUCTION;
  return true;
}

static const char *loops_in(const Writer *w, bool haste) {
  const char *doubt =
      w->doubted == GRAPHRUN_FLOAT32 ? "doubt_float" : "doubt_double | (uint64_t)doubt_float << 32";
  Text text = {w->body.arena, ""};
  for (int i = 0; i <= w->early_count; i++) {
    const EarlyLoop loop = i < w->early_count ? w->early[i] : (EarlyLoop){w->body, ""};
    text_printf(&text,
                "#pragma omp simd\nfor (int i = 0; i < SPAN; i++) {\nenum { HASTY = %d };\n"
                "uint32_t doubt_float = 0;\nuint64_t doubt_double = 0;\n%s",
                haste, loop.body.data);
    if (haste) text_printf(&text, "doubts[i] %s %s;\n", i ? "|=" : "=", doubt);
    text_printf(&text, "}\n%s", loop.then);
  }
  return text.data;
}

const char *span_loop(Writer *w) {
  const char *careful = loops_in(w, false);
  if (!w->doubted || w->overwrites || stage_overwrites_at_once(w->stage)) return careful;
  text_printf(&w->before, "int wary = 0;\n");
  return arena_printf(w->body.arena,
                      "if (__builtin_expect(!wary, 1)) {\n_Alignas(64) uint%d_t doubts[SPAN];\n%s"
                      "if (has_doubt_%s(doubts, SPAN)) wary = %d;\n}\n"
                      "if (__builtin_expect(wary, 0)) {\nwary--;\n%s}\n",
                      dtype_bits(w->doubted), loops_in(w, true), emit_type(w->doubted),
                      CAREFUL_SPANS, careful);
}
