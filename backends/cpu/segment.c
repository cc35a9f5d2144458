#include "backends/cpu/segment.h"

#include "backends/cpu/liveness.h"
#include "backends/cpu/writer.h"
#include "backends/emitter.h"

static const Port *streamed_port(const Writer *w, int cursor, Role role) {
  const Port *port = cursor < w->stage->access_count ? &w->kernel->ports[cursor] : NULL;
  return port && port->beyond_cache && port->role == role ? port : NULL;
}

static Spacing spacing_of(const Writer *w, int cursor) {
  return cursor < w->stage->access_count ? w->kernel->ports[cursor].spacing : SPACING_DENSE;
}

static void write_prefetches(Writer *w, int cursor, const Port *port) {
  text_printf(&w->before, "const int64_t d%d = HINT(%d).ahead;\n", cursor, cursor);
  for (int at = 0; at < port->size * w->kernel->span; at += CACHE_LINE)
    text_printf(&w->each_span, "__builtin_prefetch(a%d + d%d + %d);\n", cursor, cursor, at);
}

/* `bN` is where the cursor's row begins, and `aN` where its span does. */
static void open_cursor(Writer *w, int cursor) {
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

static void note_in_body(Writer *w, int instruction) {
  w->loops[instruction] = w->early_count + 1;
}

/* Keeps a value for the whole span, in the array `kN`. */
static void keep(Writer *w, int value) {
  if (w->kept[value]) return;
  w->kept[value] = true;
  const int loop = w->loops[value];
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
  if (w->loops[number] && w->loops[number] <= w->early_count) keep(w, number), read_kept(w, number);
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

/* Stores come after every load of the element, since a cursor may serve both. */
static void write_lanes(Writer *w, int cursor, const int *values, int lanes) {
  const Instruction *first = &w->stage->instructions[*values];
  const char *type = emit_type(first->dtype);
  const bool streamed = streamed_port(w, cursor, ROLE_STORE) != NULL;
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

/* Float sums along a row. */
static bool write_folds(Writer *w, Segment segment) {
  const Stage *stage = w->stage;
  if (!kernel_sums_floats(w->kernel) || segment.end < w->steps->step_count) return false;
  for (int i = 0; i < stage->store_count; i++) {
    const int source = w->steps->sources[i];
    if (stage->stores[i].kind == STORE_FOLD &&
        (w->written[source] == NO_INSTRUCTION || streamed_port(w, source, ROLE_STORE)))
      return false;
  }
  text_printf(&w->before, "const int row_groups = signals[%d];\nint place = 0;\n",
              SIGNAL_ROW_GROUPS);
  text_printf(&w->after, "if (row_groups) {\n");
  for (int i = 0; i < stage->store_count; i++) {
    const int access = stage->stores[i].access, source = w->steps->sources[i];
    if (stage->stores[i].kind != STORE_FOLD) continue;
    text_printf(&w->before, "Cursor c%d = cursors[%d];\nDoubles t%d[SUM_VECTORS];\n", access,
                access, access);
    text_printf(&w->after, "add_group(&c%d, t%d, a%d, %d, place, row_groups);\n", access, access,
                source, w->steps->places[source].size);
  }
  text_printf(&w->after, "place = place + 1 == row_groups ? 0 : place + 1;\n}\n");
  return true;
}

static Dtype source_dtype(const Stage *stage, const Instruction *cast) {
  return stage->instructions[cast->operands[0]].dtype;
}

/* Whether a cast to a float comes after one from a float to the same kind as its operand. GCC makes
 * trunc(x) of (float)(int)x, which keeps the sign of a zero, and x of some vectors'
 * (double)(float)x. */
static bool could_undo_rounding(const Stage *stage, const Instruction *back) {
  if (back->kind != INSTRUCTION_CAST || !dtype_is(back->dtype, KIND_FLOAT)) return false;
  const Dtype between = source_dtype(stage, back);
  for (const Instruction *cast = stage->instructions; cast < back; cast++)
    if (cast->kind == INSTRUCTION_CAST && dtype_is(source_dtype(stage, cast), KIND_FLOAT) &&
        (dtype_is(between, KIND_FLOAT) ? cast->dtype == between && between == GRAPHRUN_FLOAT32
                                       : !dtype_is(cast->dtype, KIND_FLOAT)))
      return true;
  return false;
}

/* `streams` is never negative, but the compiler cannot know. */
static void write_opaque_cast(Writer *w, int number) {
  const Instruction *cast = &w->stage->instructions[number];
  const Dtype from = source_dtype(w->stage, cast);
  text_printf(&w->body, "const %s v%d = ", emit_type(cast->dtype), number);
  if (from == GRAPHRUN_FLOAT32)
    text_printf(&w->body, "float_from_bits(bits_of_float(v%d) ^ (streams >> 31));\n",
                cast->operands[0]);
  else
    text_printf(&w->body, "(%s)(v%d ^ (streams >> 31));\n", emit_type(from), cast->operands[0]);
}

static void write_widening(Writer *w, int value) {
  const int cursor = w->steps->cursors[w->stage->instructions[value].operands[0]];
  if (spacing_of(w, cursor) == SPACING_COLUMN) {
    text_printf(&w->each_row, "const float v%d = widen_one(b%d);\n", value, cursor);
    w->loops[value] = 0;
    return;
  }
  declare_kept(w, value);
  text_printf(&w->each_span, "widen_span(k%d, a%d);\n", value, cursor);
}

/* The CPU's two conversions take a fifth as long as the formula. */
static void write_rounding(Writer *w, int value) {
  const int operand = w->stage->instructions[value].operands[0];
  keep(w, operand);
  *ARENA_PUSH(w->body.arena, w->early, w->early_count) =
      (EarlyLoop){w->body, arena_printf(w->body.arena, "round_span(k%d, k%d);\n", value, operand)};
  w->body = (Text){w->body.arena, ""};
  w->paced = false;
  declare_kept(w, value);
}

static void compute(Writer *w, int number) {
  const Instruction *instruction = &w->stage->instructions[number];
  for (int i = 0; i < instruction->operand_count; i++) define_variable(w, instruction->operands[i]);
  note_in_body(w, number);
  if (could_undo_rounding(w->stage, instruction))
    write_opaque_cast(w, number);
  else if (instruction_is(instruction, PRIMITIVE_FROM_FLOAT16))
    write_widening(w, number);
  else if (instruction_is(instruction, PRIMITIVE_ROUND_FLOAT16) &&
           w->kernel->loops->converts_halves)
    write_rounding(w, number);
  else if (instruction_has_hasty_twin(instruction) && w->kernel->loops->has_elementary)
    write_watched_call(w, number);
  else if (!narrow_for_word(w, number))
    emit_statement(&w->body, w->stage, number);
  w->defined[number] = true;
}

/* In a nest, each column has a running total of its own. */
static void fold_into_columns(Writer *w, const Store *store) {
  const int value = store->values[0], totals = store->access;
  const char *type = emit_type(w->stage->instructions[value].dtype);
  if (!w->steps->users[value]) compute(w, value); /* which the interpreter leaves to the fold */
  define_variable(w, value);
  open_cursor(w, totals);
  w->overwrites = true;
  text_printf(&w->body, "AT(%s, a%d)[i] = %s_%s(AT(%s, a%d)[i], v%d, 0);\n", type, totals,
              primitive_table[store->fold].name, type, type, totals, value);
}

static void compute_step(Writer *w, const Step *step) {
  const Stage *stage = w->stage;
  if (step->kind == STEP_INSTRUCTION) {
    compute(w, step->source);
    w->written[step->uses[0]] = step->source;
  } else if (step->kind == STEP_JOIN) {
    for (int lane = 0; lane < joined_lanes(stage, step); lane++)
      define_variable(w, stage->stores[step->source].values[lane]);
  } else {
    for (int i = 0; i < stage->instruction_count; i++) {
      const Instruction *load = &stage->instructions[i];
      if (load->kind != INSTRUCTION_LOAD || !load->needed || load->access != step->source) continue;
      define_variable(w, i);
      w->written[w->steps->cursors[i]] = i;
    }
  }
}

/* Where asked to, the second span overlaps the first as far as aligns a store. */
static const char *second_span(const Writer *w) {
  if (!w->kernel->nests) return "SPAN";
  const int store = w->kernel->leading_store, size = w->steps->places[store].size;
  if (CACHE_LINE % size || size * w->kernel->span < CACHE_LINE) return "SPAN";
  return arena_printf(w->body.arena, "SPAN - ((uintptr_t)b%d & -signals[%d] & %d) / %d", store,
                      SIGNAL_ALIGNS, CACHE_LINE - 1, size);
}

static void write_function(Text *text, Writer *w, int number) {
  const char *loop = w->in_word > 1 ? loop_over_words(w) : span_loop(w);
  text_printf(text, "void segment_%d(size_t groups, const Cursor *cursors, int *signals) {\n",
              number);
  text_printf(text, "const int streams = signals[%d];\n", SIGNAL_STREAMS);
  text_printf(text, "const int64_t last = groups * GROUP + signals[%d] - SPAN;\n%s", SIGNAL_ODD_END,
              w->before.data);
  text_printf(text, "for (int slices = signals[%d];; slices--) {\n", SIGNAL_MORE_SLICES);
  text_printf(text, "for (int rows = signals[%d];; rows--) {\n%s", SIGNAL_MORE_ROWS,
              w->each_row.data);
  text_printf(text, "for (int64_t col = 0, next = %s;; next += SPAN) {\n%s", second_span(w),
              w->each_span.data);
  text_printf(text, "%s%s", loop, w->after.data);
  text_printf(text, "if (col == last) break;\ncol = next < last ? next : last;\n}\n");
  text_printf(text, "if (!rows) break;\n%s}\n", w->next_row.data);
  text_printf(text, "if (!slices) break;\n%s}\n%s}\n", w->next_slice.data, w->finally.data);
}

static Writer start_writer(Arena *arena, const CpuKernel *kernel) {
  const int instructions = kernel->stage->instruction_count, cursors = kernel->steps.cursor_count;
  Writer w = {kernel,
              kernel->stage,
              &kernel->steps,
              .defined = ARENA_NEW(arena, bool, instructions),
              ARENA_NEW(arena, bool, instructions),
              ARENA_NEW(arena, int, instructions),
              ARENA_NEW(arena, bool, cursors),
              ARENA_NEW(arena, int, cursors)};
  w.before = w.each_row = w.each_span = w.body = (Text){arena, ""};
  w.in_word = elements_in_word(kernel);
  w.before_word = w.after_word = (Text){arena, ""};
  w.after = w.next_row = w.next_slice = w.finally = (Text){arena, ""};
  for (int i = 0; i < cursors; i++) w.written[i] = NO_INSTRUCTION;
  return w;
}

void segment_write(Text *text, const CpuKernel *kernel, Segment *written, int number) {
  const Segment segment = *written;
  const Steps *steps = &kernel->steps;
  Writer w = start_writer(text->arena, kernel);
  for (int i = segment.first; i < segment.end; i++) compute_step(&w, &steps->steps[i]);
  written->reports_fault = report_fault(&w, segment);
  for (int i = 0; kernel->nests && i < w.stage->store_count; i++)
    if (w.stage->stores[i].kind == STORE_FOLD) fold_into_columns(&w, &w.stage->stores[i]);
  /* A nest has no slots. */
  const int kept = kernel->nests ? w.stage->access_count : steps->cursor_count;
  for (int cursor = 0; cursor < kept; cursor++)
    if (w.written[cursor] != NO_INSTRUCTION && is_read_later(kernel, cursor, segment.end))
      write_lanes(&w, cursor, &w.written[cursor], 1);
  for (const Step *step = steps->steps + segment.first; step < steps->steps + segment.end; step++)
    if (step->kind == STEP_JOIN)
      write_lanes(&w, step->uses[0], w.stage->stores[step->source].values,
                  joined_lanes(w.stage, step));
  written->folds = write_folds(&w, segment);
  write_function(text, &w, number);
}
