#include "backends/cpu/source/segment.h"

#include "backends/cpu/liveness.h"
#include "backends/cpu/source/writer.h"
#include "backends/emitter.h"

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

static void compute_fold(Writer *w, const Store *store) {
  const int term = store->values[0];
  if (!w->steps->users[term]) compute(w, term); /* which the interpreter leaves to the fold */
  write_nested_fold(w, store);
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
  if (!w->kernel->nests || !w->kernel->may_repeat) return "SPAN";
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
  text_printf(text, "%sif (!rows) break;\n%s}\n", w->end_row.data, w->next_row.data);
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
  w.after = w.end_row = w.next_row = w.next_slice = w.finally = (Text){arena, ""};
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
    if (w.stage->stores[i].kind == STORE_FOLD) compute_fold(&w, &w.stage->stores[i]);
  /* A nest has no slots. */
  const int kept = kernel->nests ? w.stage->access_count : steps->cursor_count;
  for (int cursor = 0; cursor < kept; cursor++)
    if (w.written[cursor] != NO_INSTRUCTION && is_read_later(kernel, cursor, segment.end))
      write_lanes(&w, cursor, &w.written[cursor], 1);
  for (const Step *step = steps->steps + segment.first; step < steps->steps + segment.end; step++)
    if (step->kind == STEP_JOIN)
      write_lanes(&w, step->uses[0], w.stage->stores[step->source].values,
                  joined_lanes(w.stage, step));

  write_function(text, &w, number);
}
