#include "backends/cpu/c_source.h"

#include <limits.h>

#include "backends/emitter.h"

extern const char formula_support_text[], elementary_text[];

/* Left to itself, GCC turns selections into branches around the loads, and then often cannot
 * vectorise them. Older versions forget the command line's flags at such a pragma. */
static const char keep_straight[] =
    "#ifndef __clang__\n"
    "#pragma GCC optimize(\"no-tree-sink,no-thread-jumps,no-tree-pre,no-code-hoisting,\" \\\n"
    "  \"no-split-paths,fp-contract=off,no-math-errno,no-trapping-math,no-strict-aliasing\")\n"
    "#endif\n";

/* GCC 12 fuses an interleaved complex product whatever the flags say; the barrier stops it. */
static const char loop_support[] =
    "#if __has_builtin(__builtin_assoc_barrier)\n"
    "#define MULTIPLY_float(a, b, c) __builtin_assoc_barrier(MULTIPLY_float(a, b, c))\n"
    "#define MULTIPLY_double(a, b, c) __builtin_assoc_barrier(MULTIPLY_double(a, b, c))\n"
    "#endif\n"
    "typedef struct { char *at; size_t stride; } Cursor;\n"
    "#define AT(type, address) ((type __attribute__((aligned(1))) *)(address))\n"
    "#if __has_builtin(__builtin_nontemporal_store)\n"
    "#define STREAM(bits, to, value) __builtin_nontemporal_store(value, to)\n"
    "#elif defined __x86_64__\n"
    "#define STREAM(bits, to, value) __builtin_ia32_movntdq##bits(to, value)\n"
    "#else\n"
    "#define STREAM(bits, to, value) (*(to) = (value))\n"
    "#endif\n"
    "#define STREAM_BY(size, bits) \\\n"
    "  typedef long long Part __attribute__((vector_size(size))); \\\n"
    "  _Pragma(\"GCC unroll 16\") for (size_t i = 0; i < bytes / size; i++) \\\n"
    "    STREAM(bits, (Part *)to + i, ((const Part *)from)[i]);\n"
    "static inline __attribute__((always_inline))\n"
    "void put(char *to, const void *from, size_t bytes, int stream) {\n"
    "  if (!stream) { memcpy(to, from, bytes); }\n"
    "#ifdef __AVX512F__\n"
    "  else if ((uintptr_t)to % 64 == 0) { STREAM_BY(64, 512) }\n"
    "#elif defined __AVX__\n"
    "  else if ((uintptr_t)to % 32 == 0) { STREAM_BY(32, 256) }\n"
    "#endif\n"
    "  else { STREAM_BY(16, ) }\n"
    "}\n";

typedef struct Writer {
  const CpuKernel *kernel;
  const Stage *stage;
  const Steps *steps;
  Text before, body, after; /* the loop over groups, the loop over elements, and that again */
  Text each_group, finally;
  bool *defined; /* by instruction */
  bool *opened;  /* by cursor */
  int *written;  /* by cursor: the instruction that the segment leaves there, or NO_INSTRUCTION */
} Writer;

static bool is_periodic(const Instruction *instruction) {
  return instruction->kind == INSTRUCTION_PRIMITIVE &&
         (instruction->primitive == PRIMITIVE_SIN || instruction->primitive == PRIMITIVE_COS);
}

/* An angle may send its block back to the interpreter, which needs the inputs as they were. */
static bool can_inline(const CpuKernel *kernel, const Instruction *routine) {
  for (int i = 0; is_periodic(routine) && i < kernel->stage->store_count; i++)
    if (kernel->stage->stores[i].in_place && !kernel->stage->stores[i].deferred) return false;
  return kernel->loops->has_elementary && primitive_is_elementary(routine->primitive);
}

static bool can_compile(const CpuKernel *kernel, const Step *step) {
  const Stage *stage = kernel->stage;
  /* GCC interleaves more than two computed lanes element by element. */
  if (step->kind == STEP_JOIN)
    return stage->accesses[stage->stores[step->source].access].lanes == 2;
  if (step->kind != STEP_INSTRUCTION) return step->kind != STEP_GATHER;
  const Instruction *instruction = &stage->instructions[step->source];
  return instruction->kind == INSTRUCTION_CAST ||
         !primitive_table[instruction->primitive].is_routine || can_inline(kernel, instruction);
}

static int result_count(const Stage *stage, const Step *step) {
  return step->kind == STEP_SPLIT ? stage->accesses[step->source].lanes : 1;
}

static int use_count(const Stage *stage, const Step *step) {
  if (step->kind == STEP_JOIN) return 1 + stage->accesses[stage->stores[step->source].access].lanes;
  return step->kind == STEP_SPLIT ? result_count(stage, step) + 1 : 1 + MAX_OPERANDS;
}

typedef enum Use { USE_NONE, USE_READ, USE_WRITE } Use;

/* What first becomes of a cursor's elements, from step `first` on and then in the driver's stores.
 */
static Use next_use(const Writer *w, int cursor, int first) {
  const Stage *stage = w->stage;
  for (const Step *step = w->steps->steps + first; step < w->steps->steps + w->steps->step_count;
       step++)
    for (int i = use_count(stage, step) - 1; i >= 0; i--)
      if (step->uses[i] == cursor) return i >= result_count(stage, step) ? USE_READ : USE_WRITE;
  for (int i = 0; i < stage->store_count; i++)
    if (w->steps->sources[i] == cursor || (stage->stores[i].mask != NO_INSTRUCTION &&
                                           w->steps->cursors[stage->stores[i].mask] == cursor))
      return USE_READ;
  return USE_NONE;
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
  text_printf(&w->before, "const int64_t d%d = ((const int64_t *)(cursors + %d))[%d];\n", cursor,
              w->steps->cursor_count, cursor);
  for (int line = 0; line < port->size * GROUP / CACHE_LINE; line++)
    text_printf(&w->each_group, "__builtin_prefetch(c%d.at + d%d + %d);\n", cursor, cursor,
                line * CACHE_LINE);
}

static void read_lane(Writer *w, int instruction, int cursor, int lanes, int lane) {
  const char *type = emit_type(w->stage->instructions[instruction].dtype);
  open_cursor(w, cursor);
  text_printf(&w->body, "const %s v%d = AT(%s, c%d.at)[%d * i + %d];\n", type, instruction, type,
              cursor, lanes, lane);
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

/* Stores come after every load of the element, since a cursor may serve both. */
static void write_lanes(Writer *w, int cursor, const int *values, int lanes) {
  const char *type = emit_type(w->stage->instructions[*values].dtype);
  const bool streamed = streamed_port(w, cursor, ROLE_STORE) != NULL;
  open_cursor(w, cursor);
  if (streamed) {
    text_printf(&w->each_group, "_Alignas(64) %s s%d[%d];\n", type, cursor, GROUP * lanes);
    text_printf(&w->after, "put(c%d.at, s%d, sizeof s%d, streams >> %d & 1);\n", cursor, cursor,
                cursor, (cursor - w->stage->load_count) % STREAMED_STORES);
  }
  for (int lane = 0; lane < lanes; lane++) {
    if (streamed)
      text_printf(&w->body, "s%d", cursor);
    else
      text_printf(&w->body, "AT(%s, c%d.at)", type, cursor);
    text_printf(&w->body, "[%d * i + %d] = v%d;\n", lanes, lane, values[lane]);
  }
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
  if (is_periodic(function))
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

static void write_segment(CSource *source, const CpuKernel *kernel, Segment segment) {
  Arena *arena = source->text.arena;
  const Steps *steps = &kernel->steps;
  Writer w = {kernel,
              kernel->stage,
              steps,
              {arena, ""},
              {arena, ""},
              {arena, ""},
              {arena, ""},
              {arena, ""},
              ARENA_NEW(arena, bool, kernel->stage->instruction_count),
              ARENA_NEW(arena, bool, steps->cursor_count),
              ARENA_NEW(arena, int, steps->cursor_count)};
  for (int i = 0; i < steps->cursor_count; i++) w.written[i] = NO_INSTRUCTION;
  for (int i = segment.first; i < segment.end; i++) compute_step(&w, &steps->steps[i]);
  segment.reports_fault = report_fault(&w, segment);
  for (int cursor = 0; cursor < steps->cursor_count; cursor++)
    if (w.written[cursor] != NO_INSTRUCTION && is_read_later(&w, cursor, segment.end))
      write_lanes(&w, cursor, &w.written[cursor], 1);
  for (const Step *step = steps->steps + segment.first; step < steps->steps + segment.end; step++)
    if (step->kind == STEP_JOIN)
      write_lanes(&w, step->uses[0], w.stage->stores[step->source].values,
                  use_count(w.stage, step) - 1);
  for (int cursor = 0; cursor < steps->cursor_count; cursor++)
    if (w.opened[cursor]) text_printf(&w.after, "c%d.at += c%d.stride;\n", cursor, cursor);
  text_printf(&source->text,
              "void segment_%d(size_t groups, const Cursor *cursors, int *signals) {\n"
              "const int streams = signals[%d];\n%sfor (; groups; groups--) {\n%s"
              "#pragma omp simd\nfor (int i = 0; i < %d; i++) {\n%s}\n%s}\n%s}\n",
              source->segment_count, SIGNAL_STREAMS, w.before.data, w.each_group.data, GROUP,
              w.body.data, w.after.data, w.finally.data);
  *ARENA_PUSH(arena, source->segments, source->segment_count) = segment;
}

static const char *support_for(Arena *arena, const CpuKernel *kernel) {
  Text names = {arena, ""};
  for (int i = 0; i < kernel->stage->instruction_count; i++) {
    const Instruction *routine = &kernel->stage->instructions[i];
    if (routine->kind != INSTRUCTION_PRIMITIVE || !can_inline(kernel, routine)) continue;
    const char *name = primitive_table[routine->primitive].formula;
    text_printf(&names,
                "#undef %s\n#define %s(x, ...) "
                "_Generic(x, float: %s_float, double: %s_double)(x, ##__VA_ARGS__)\n",
                name, name, name, name);
  }
  if (names.length == 0) return formula_support_text;
  return arena_printf(arena, "%s#define BITS 32\n%s#define BITS 64\n%s%s", formula_support_text,
                      elementary_text, elementary_text, names.data);
}

void c_source_write(CSource *source, Arena *arena, const CpuKernel *kernel) {
  const Steps *steps = &kernel->steps;
  *source = (CSource){{arena}};
  text_printf(&source->text, "%s", keep_straight);
  const Dialect dialect = {support_for(arena, kernel),
                           "static inline __attribute__((always_inline))"};
  emit_prelude(&source->text, &dialect, kernel->stage);
  text_printf(&source->text, "%s", loop_support);
  for (int first = 0, end = 0; first < steps->step_count; first = ++end) {
    while (end < steps->step_count && can_compile(kernel, &steps->steps[end])) end++;
    if (end > first) write_segment(source, kernel, (Segment){first, end});
  }
}

bool c_source_can_stream(const CpuKernel *kernel, const CSource *source, int store) {
  const int access = kernel->stage->stores[store].access;
  if (!source->segment_count || store >= STREAMED_STORES || !kernel->ports[access].beyond_cache)
    return false;
  for (int other = 0; other < kernel->stage->store_count; other++)
    if (other != store && kernel->steps.sources[other] == access)
      return false; /* it is read back */
  const Segment last = source->segments[source->segment_count - 1];
  for (int i = last.first; i < last.end && last.end == kernel->steps.step_count; i++)
    if (kernel->steps.steps[i].uses[0] == access) return true;
  return false;
}
