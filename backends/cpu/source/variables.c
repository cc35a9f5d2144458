/* How values come into a segment's variables, outlast one loop, and go out to its cursors. */
#include "backends/cpu/source/writer.h"
#include "backends/emitter.h"

const Port *streamed_port(const Writer *w, int cursor, Role role) {
  const Port *port = cursor < w->stage->access_count ? &w->kernel->ports[cursor] : nullptr;
  return port && port->beyond_cache && port->role == role ? port : nullptr;
}

static Spacing spacing_of(const Writer *w, int cursor) {
  return cursor < w->stage->access_count ? w->kernel->ports[cursor].spacing : SPACING_DENSE;
}

static void write_prefetches(Writer *w, int cursor, const Port *port) {
  text_printf(&w->before, "const int64_t d%d = HINT(%d).ahead;\n", cursor, cursor);
  for (int at = 0; at < port->size * w->kernel->span; at += CACHE_LINE)
    text_printf(&w->each_span, "__builtin_prefetch(a%d + d%d + %d);\n", cursor, cursor, at);
}

void open_cursor(Writer *w, int cursor) {
  if (w->opened[cursor]) return;
  w->opened[cursor] = true;
  const Spacing spacing = spacing_of(w, cursor);
  const int size = w->steps->places[cursor].size;
  text_printf(&w->before, "char *b%d = cursors[%d].at;\n", cursor, cursor);
  if (cursor < w->stage->access_count) {
    text_printf(&w->next_row, "b%d += HINT(%d).row_stride;\n", cursor, cursor);
    text_printf(&w->next_slice, "b%d += HINT(%d).slice_gap;\n", cursor, cursor);
  }
  if (spacing == SPACING_COLUMN) return;
  if (spacing == SPACING_EITHER) {
    text_printf(&w->before, "const int64_t m%d = cursors[%d].stride ? -1 : 0;\n", cursor, cursor);
    text_printf(&w->each_span, "char *const a%d = b%d + (col & m%d) * %d;\n", cursor, cursor,
                cursor, size);
  } else {
    text_printf(&w->each_span, "char *const a%d = b%d + col * %d;\n", cursor, cursor, size);
  }
  const Port *port = streamed_port(w, cursor, ROLE_LOAD);
  if (port) write_prefetches(w, cursor, port);
}

/* The compiler's own way to take them apart is slow; with AVX-512, only beside other loads. */
static bool has_float_pairs(const Writer *w, int cursor, int lanes) {
  return lanes == 2 && w->steps->places[cursor].size == 2 * sizeof(float) &&
         (has_avx512(w->kernel) ? w->stage->load_count > 1
                                : w->kernel->loops->vector_bytes == AVX2_BYTES);
}

void note_in_body(Writer *w, int instruction) {
  w->homes[instruction] = w->early_count + 1;
}

/* Keeps a value for the whole span, in the array `kN`. */
static void keep(Writer *w, int value) {
  if (w->kept[value]) return;
  w->kept[value] = true;
  const int loop = w->homes[value];
  text_printf(&w->each_span, "_Alignas(64) %s k%d[SPAN];\n",
              emit_type(w->stage->instructions[value].dtype), value);
  text_printf(loop && loop <= w->early_count ? &w->early[loop - 1].body : &w->body,
              "k%d[i] = v%d;\n", value, value);
}

static void read_kept(Writer *w, int value) {
  text_printf(&w->body, "const %s v%d = k%d[i];\n", emit_type(w->stage->instructions[value].dtype),
              value, value);
  note_in_body(w, value);
}

/* For a value that the support makes a span at a time. */
static void declare_kept(Writer *w, int value) {
  text_printf(&w->each_span, "_Alignas(64) float k%d[SPAN];\n", value);
  w->kept[value] = true;
  read_kept(w, value);
}

static void read_lane(Writer *w, int instruction, int cursor, int lanes, int lane) {
  const char *type = emit_type(w->stage->instructions[instruction].dtype);
  const bool is_first = !w->opened[cursor], whole = has_float_pairs(w, cursor, lanes);
  open_cursor(w, cursor);
  w->defined[instruction] = true;
  if (spacing_of(w, cursor) == SPACING_COLUMN) {
    text_printf(&w->each_row, "const %s v%d = AT(%s, b%d)[%d];\n", type, instruction, type, cursor,
                lane);
    return;
  }
  note_in_body(w, instruction);
  if (w->in_word > 1) {
    read_from_word(w, instruction, cursor);
    return;
  }
  if (whole && is_first)
    text_printf(&w->each_span, "_Alignas(64) char r%d[SPAN * %d];\nload_pairs(r%d, a%d);\n", cursor,
                w->steps->places[cursor].size, cursor, cursor);
  text_printf(&w->body, "const %s v%d = ", type, instruction);
  if (whole)
    text_printf(&w->body, "AT(%s, r%d)[IN_PAIRS(i, %d)];\n", type, cursor, lane);
  else
    text_printf(&w->body, "AT(%s, a%d)[%d * i + %d];\n", type, cursor, lanes, lane);
}

void define_variable(Writer *w, int number) {
  if (w->homes[number] && w->homes[number] <= w->early_count) keep(w, number), read_kept(w, number);
  if (w->defined[number]) return;
  const Instruction *instruction = &w->stage->instructions[number];
  const int cursor = w->steps->cursors[number];
  const char *type = emit_type(instruction->dtype);
  w->defined[number] = true;
  if (instruction->kind == INSTRUCTION_BITCAST || instruction->kind == INSTRUCTION_CHECK) {
    define_variable(w, instruction->operands[0]);
    emit_statement(&w->body, w->stage, number);
    note_in_body(w, number);
  } else if (emit_is_immediate(w->stage, number)) {
    emit_statement(&w->before, w->stage, number);
  } else if (instruction->kind == INSTRUCTION_CONSTANT) {
    text_printf(&w->before, "const %s v%d = *(%s *)cursors[%d].at;\n", type, number, type, cursor);
  } else if (instruction->kind == INSTRUCTION_LOAD) {
    read_lane(w, number, instruction->access, w->stage->accesses[instruction->access].lanes,
              instruction->lane);
  } else {
    read_lane(w, number, cursor, 1, 0);
  }
}

/* In a loop of its own: otherwise GCC computes two lanes twice over, and more one by one. */
static void interleave(Writer *w, const char *target, const int *values, int lanes) {
  const bool apart = lanes > 1;
  if (apart) text_printf(&w->after, "#pragma omp simd\nfor (int i = 0; i < SPAN; i++) {\n");
  for (int lane = 0; lane < lanes; lane++) {
    if (apart) keep(w, values[lane]);
    text_printf(apart ? &w->after : &w->body, "%s[%d * i + %d] = %c%d%s;\n", target, lanes, lane,
                apart ? 'k' : 'v', values[lane], apart ? "[i]" : "");
  }
  if (apart) text_printf(&w->after, "}\n");
}

void write_lanes(Writer *w, int cursor, const int *values, int lanes) {
  const Instruction *first = &w->stage->instructions[*values];
  const char *type = emit_type(first->dtype);
  const bool streamed = streamed_port(w, cursor, ROLE_STORE) != nullptr;
  const char *target = streamed ? arena_printf(w->body.arena, "s%d", cursor)
                                : arena_printf(w->body.arena, "AT(%s, a%d)", type, cursor);
  for (int lane = 0; lane < lanes; lane++) define_variable(w, values[lane]);
  w->overwrites |= w->opened[cursor];
  open_cursor(w, cursor);
  if (streamed)
    text_printf(&w->each_span, "_Alignas(64) %s %s[%d];\n", type, target, w->kernel->span * lanes);
  if (w->in_word > 1) {
    store_in_word(w, target, cursor, *values);
  } else if (lanes == 1 && instruction_is(first, PRIMITIVE_TO_FLOAT16)) {
    keep(w, first->operands[0]);
    text_printf(&w->after, "narrow_span(%s, k%d);\n", target, first->operands[0]);
  } else {
    interleave(w, target, values, lanes);
  }
  if (streamed)
    text_printf(&w->after, "put(a%d, %s, sizeof %s, streams >> %d & 1);\n", cursor, target, target,
                (cursor - w->stage->load_count) % STREAMED_STORES);
}

void write_widening(Writer *w, int value) {
  const int cursor = w->steps->cursors[w->stage->instructions[value].operands[0]];
  if (spacing_of(w, cursor) == SPACING_COLUMN) {
    text_printf(&w->each_row, "const float v%d = widen_one(b%d);\n", value, cursor);
    w->homes[value] = 0;
    return;
  }
  declare_kept(w, value);
  text_printf(&w->each_span, "widen_span(k%d, a%d);\n", value, cursor);
}

/* The CPU's two conversions take a fifth as long as the formula. */
void write_rounding(Writer *w, int value) {
  const int operand = w->stage->instructions[value].operands[0];
  keep(w, operand);
  *ARENA_PUSH(w->body.arena, w->early, w->early_count) =
      (EarlyLoop){w->body, arena_printf(w->body.arena, "round_span(k%d, k%d);\n", value, operand)};
  w->body = (Text){w->body.arena, ""};
  w->paced = false;
  declare_kept(w, value);
}
