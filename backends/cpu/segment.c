#include "backends/cpu/segment.h"

#include <limits.h>
#include <string.h>

#include "backends/emitter.h"

typedef struct Writer {
  const CpuKernel *kernel;
  const Stage *stage;
  const Steps *steps;
  Text before, body, after; /* the loop over groups, the loop over elements, and that again */
  Text each_group, each_row, finally;

  bool *defined, *kept; /* by instruction */
  bool *opened;         /* by cursor */
  int *written; /* by cursor: the instruction that the segment leaves there, or NO_INSTRUCTION */
} Writer;

static int result_count(const Stage *stage, const Step *step) {
  return step->kind == STEP_SPLIT ? stage->accesses[step->source].lanes : 1;
}

static int use_count(const Stage *stage, const Step *step) {
  if (step->kind == STEP_JOIN) return 1 + stage->accesses[stage->stores[step->source].access].lanes;
  return step->kind == STEP_SPLIT ? result_count(stage, step) + 1 : 1 + MAX_OPERANDS;
}

typedef enum Use { USE_NONE, USE_READ, USE_WRITE } Use;

/* What first becomes of a cursor's elements, from step `first` on. */
static Use use_by_steps(const CpuKernel *kernel, int cursor, int first) {
  const Steps *steps = &kernel->steps;
  for (const Step *step = steps->steps + first; step < steps->steps + steps->step_count; step++)
    for (int i = use_count(kernel->stage, step) - 1; i >= 0; i--)
      if (step->uses[i] == cursor)
        return i >= result_count(kernel->stage, step) ? USE_READ : USE_WRITE;
  return USE_NONE;
}

bool steps_read(const CpuKernel *kernel, int cursor, int first) {
  return use_by_steps(kernel, cursor, first) == USE_READ;
}

/* The same, and then in the driver's stores. */
static Use next_use(const Writer *w, int cursor, int first) {
  const Stage *stage = w->stage;
  const Use use = use_by_steps(w->kernel, cursor, first);
  for (int i = 0; use == USE_NONE && i < stage->store_count; i++)
    if (w->steps->sources[i] == cursor || (stage->stores[i].mask != NO_INSTRUCTION &&
                                           w->steps->cursors[stage->stores[i].mask] == cursor))
      return USE_READ;
  return use;
}

static bool is_read_later(const Writer *w, int cursor, int first) {
  const Use use = next_use(w, cursor, first);
  const int fault = w->stage->fault;
  return use == USE_READ ||
         (use == USE_NONE && fault != NO_INSTRUCTION && w->steps->cursors[fault] == cursor);
}

static const Port *streamed_port(const Writer *w, int cursor, Role role) {
  const Port *port = cursor < w->stage->access_count ? &w->kernel->ports[cursor] : NULL;
  return port && port->beyond_cache && port->role == role ? port : NULL;
}

static void open_cursor(Writer *w, int cursor) {
  if (w->opened[cursor]) return;
  w->opened[cursor] = true;
  text_printf(&w->before, "Cursor c%d = cursors[%d];\n", cursor, cursor);
  const Port *port = streamed_port(w, cursor, ROLE_LOAD);
  if (!port) return;
  text_printf(&w->before, "const int64_t d%d = HINT(%d).ahead;\n", cursor, cursor);
  for (int line = 0; line < port->size * GROUP / CACHE_LINE; line++)
    text_printf(&w->each_group, "__builtin_prefetch(c%d.at + d%d + %d);\n", cursor, cursor,
                line * CACHE_LINE);
}

/* A group of such pairs fits AVX-512's registers; anything larger would spill. */
static bool loads_once(const Writer *w, int cursor, int lanes) {
  return lanes == 2 && w->steps->places[cursor].size == 2 * sizeof(float) &&
         w->stage->load_count > 1 && strcmp(w->kernel->loops->instruction_set, "avx512") == 0;
}

static void read_lane(Writer *w, int instruction, int cursor, int lanes, int lane) {
  const char *type = emit_type(w->stage->instructions[instruction].dtype);
  const bool whole = loads_once(w, cursor, lanes);
  if (whole && !w->opened[cursor])
    text_printf(&w->each_group,
                "_Alignas(64) char r%d[GROUP * %d];\nload_once(r%d, c%d.at, sizeof r%d);\n", cursor,
                w->steps->places[cursor].size, cursor, cursor, cursor);
  open_cursor(w, cursor);
  text_printf(&w->body, "const %s v%d = AT(%s, %c%d%s)[%d * i + %d];\n", type, instruction, type,
              whole ? 'r' : 'c', cursor, whole ? "" : ".at", lanes, lane);
  w->defined[instruction] = true;
}

/* Gives an operand its variable, unless the segment has computed it. */
static void define(Writer *w, int number) {
  if (w->defined[number]) return;
  const Instruction *instruction = &w->stage->instructions[number];
  const int cursor = w->steps->cursors[number];
  const char *type = emit_type(instruction->dtype);
  w->defined[number] = true;
  if (instruction->kind == INSTRUCTION_BITCAST || instruction->kind == INSTRUCTION_CHECK) {
    define(w, instruction->operands[0]);
    emit_statement(&w->body, w->stage, number);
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

/* Keeps a value for the whole group, in the array `kN`. */
static void keep(Writer *w, int value) {
  if (w->kept[value]) return;
  w->kept[value] = true;
  text_printf(&w->each_group, "_Alignas(64) %s k%d[GROUP];\n",
              emit_type(w->stage->instructions[value].dtype), value);
  text_printf(&w->body, "k%d[i] = v%d;\n", value, value);
}

/* In a loop of its own: otherwise GCC computes two lanes twice over, and more one by one. */
static void interleave(Writer *w, const char *target, const int *values, int lanes) {
  const bool apart = lanes > 1;
  if (apart) text_printf(&w->after, "#pragma omp simd\nfor (int i = 0; i < GROUP; i++) {\n");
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
                                : arena_printf(w->body.arena, "AT(%s, c%d.at)", type, cursor);
  open_cursor(w, cursor);
  if (streamed)
    text_printf(&w->each_group, "_Alignas(64) %s %s[%d];\n", type, target, GROUP * lanes);
  if (lanes == 1 && instruction_is(first, PRIMITIVE_TO_FLOAT16)) {
    keep(w, first->operands[0]);
    text_printf(&w->after, "narrow_group(%s, k%d);\n", target, first->operands[0]);
  } else {
    interleave(w, target, values, lanes);
  }
  if (streamed)
    text_printf(&w->after, "put(c%d.at, %s, sizeof %s, streams >> %d & 1);\n", cursor, target,
                target, (cursor - w->stage->load_count) % STREAMED_STORES);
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
    text_printf(&w->after, "add_group(&c%d, t%d, c%d.at, %d, place, row_groups);\n", access, access,
                source, w->steps->places[source].size);
  }
  text_printf(&w->after, "place = place + 1 == row_groups ? 0 : place + 1;\n}\n");
  return true;
}

/* GCC makes trunc(x) of (float)(int)x, which keeps the sign of a zero. */
static bool could_undo_truncation(const Stage *stage, int number) {
  bool truncates = false;
  for (const Instruction *cast = stage->instructions; cast <= stage->instructions + number;
       cast++) {
    if (cast->kind != INSTRUCTION_CAST) continue;
    const bool from_float = dtype_is(stage->instructions[cast->operands[0]].dtype, KIND_FLOAT);
    const bool to_float = dtype_is(cast->dtype, KIND_FLOAT);
    if (cast == stage->instructions + number) return truncates && to_float && !from_float;
    truncates |= from_float && !to_float;
  }
  return false;
}

/* `streams` is never negative, but the compiler cannot know. */
static void write_opaque_cast(Writer *w, int number) {
  const Instruction *cast = &w->stage->instructions[number];
  const char *from = emit_type(w->stage->instructions[cast->operands[0]].dtype);
  text_printf(&w->body, "const %s v%d = (%s)(v%d ^ (streams >> 31));\n", emit_type(cast->dtype),
              number, from, cast->operands[0]);
}

static void write_widening(Writer *w, const Step *step) {
  text_printf(&w->each_group, "_Alignas(64) float k%d[GROUP];\nwiden_group(k%d, c%d.at);\n",
              step->source, step->source, step->uses[1]);
  text_printf(&w->body, "const float v%d = k%d[i];\n", step->source, step->source);
  w->kept[step->source] = true;
}

static void redo_if(Writer *w, int flag_bits, const char *condition) {
  if (w->finally.length == 0) {
    text_printf(&w->before, "_Alignas(64) uint%d_t redo[%d] = {0};\n", flag_bits, GROUP);
    text_printf(&w->finally,
                "uint%d_t any = 0;\nfor (int i = 0; i < %d; i++) any |= redo[i];\nif (any) "
                "signals[%d] = 1;\n",
                flag_bits, GROUP, SIGNAL_REDO);
  }
  text_printf(&w->body, "redo[i] |= %s;\n", condition);
}

/* Flags that are a quarter as wide as the floats make the compiler take four vectors at a time.
 * That hides the latency of a long function, and pays even where no flag can be set. */
static void watch_argument(Writer *w, const Instruction *function) {
  const int flag_bits = dtype_bits(function->dtype) / 4;

  if (instruction_is_periodic(function))
    redo_if(w, flag_bits,
            arena_printf(w->body.arena, "is_too_far_round_%s(v%d)", emit_type(function->dtype),
                         function->operands[0]));
  else if (w->finally.length == 0)
    redo_if(w, flag_bits, "streams >> 31");
}

/* A fault need not be stored, since the interpreter will find it again. */
static bool report_fault(Writer *w, Segment segment) {
  const int fault =
      w->stage->fault == NO_INSTRUCTION ? NO_CURSOR : w->steps->cursors[w->stage->fault];
  if (fault == NO_CURSOR || w->written[fault] == NO_INSTRUCTION || fault < w->stage->access_count ||
      next_use(w, fault, segment.end) != USE_NONE)
    return false;
  redo_if(w, CHAR_BIT, arena_printf(w->body.arena, "v%d", w->written[fault]));
  w->written[fault] = NO_INSTRUCTION;
  return true;
}

static void compute_step(Writer *w, const Step *step) {
  const Stage *stage = w->stage;
  if (step->kind == STEP_INSTRUCTION) {
    const Instruction *instruction = &stage->instructions[step->source];
    for (int i = 0; i < instruction->operand_count; i++) define(w, instruction->operands[i]);
    if (could_undo_truncation(stage, step->source))
      write_opaque_cast(w, step->source);
    else if (instruction_is(instruction, PRIMITIVE_FROM_FLOAT16))
      write_widening(w, step);
    else
      emit_statement(&w->body, stage, step->source);
    if (instruction->kind == INSTRUCTION_PRIMITIVE &&
        primitive_is_elementary(instruction->primitive))
      watch_argument(w, instruction);
    w->defined[step->source] = true;
    w->written[step->uses[0]] = step->source;
  } else if (step->kind == STEP_JOIN) {
    for (int lane = 0; lane < use_count(stage, step) - 1; lane++)
      define(w, stage->stores[step->source].values[lane]);
  } else {
    for (int i = 0; i < stage->instruction_count; i++) {
      const Instruction *load = &stage->instructions[i];
      if (load->kind != INSTRUCTION_LOAD || !load->needed || load->access != step->source) continue;
      define(w, i);
      w->written[w->steps->cursors[i]] = i;
    }
  }
}

static void advance_cursors(Writer *w) {
  for (int cursor = 0; cursor < w->steps->cursor_count; cursor++) {
    if (!w->opened[cursor]) continue;
    text_printf(&w->after, "c%d.at += c%d.stride;\n", cursor, cursor);
    if (cursor < w->stage->access_count)
      text_printf(&w->each_row, "c%d.at += HINT(%d).row_gap;\n", cursor, cursor);
  }
}

void segment_write(Text *text, const CpuKernel *kernel, Segment *written, int number) {
  Arena *arena = text->arena;
  const Segment segment = *written;
  const Steps *steps = &kernel->steps;
  Writer w = {kernel,
              kernel->stage,
              steps,
              {arena, ""},
              {arena, ""},
              {arena, ""},
              {arena, ""},
              {arena, ""},
              {arena, ""},
              .defined = ARENA_NEW(arena, bool, kernel->stage->instruction_count),
              ARENA_NEW(arena, bool, kernel->stage->instruction_count),
              ARENA_NEW(arena, bool, steps->cursor_count),
              ARENA_NEW(arena, int, steps->cursor_count)};
  for (int i = 0; i < steps->cursor_count; i++) w.written[i] = NO_INSTRUCTION;
  for (int i = segment.first; i < segment.end; i++) compute_step(&w, &steps->steps[i]);
  written->reports_fault = report_fault(&w, segment);
  for (int cursor = 0; cursor < steps->cursor_count; cursor++)
    if (w.written[cursor] != NO_INSTRUCTION && is_read_later(&w, cursor, segment.end))
      write_lanes(&w, cursor, &w.written[cursor], 1);
  for (const Step *step = steps->steps + segment.first; step < steps->steps + segment.end; step++)
    if (step->kind == STEP_JOIN)
      write_lanes(&w, step->uses[0], w.stage->stores[step->source].values,
                  use_count(w.stage, step) - 1);
  written->folds = write_folds(&w, segment);
  advance_cursors(&w);
  text_printf(
      text,
      "void segment_%d(size_t groups, const Cursor *cursors, int *signals) {\n"
      "const int streams = signals[%d];\n%sfor (int more = signals[%d];; more--) {\nfor (size_t "
      "left = groups; left; left--) {\n%s"
      "#pragma omp simd\nfor (int i = 0; i < %d; i++) {\n%s}\n%s}\nif (!more) break;\n%s}\n%s}\n",
      number, SIGNAL_STREAMS, w.before.data, SIGNAL_MORE_ROWS, w.each_group.data, GROUP,
      w.body.data, w.after.data, w.each_row.data, w.finally.data);
}
