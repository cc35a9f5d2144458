#include "backends/cpu/c_source.h"

#include "backends/cpu/liveness.h"
#include "backends/emitter.h"

/* These stay C11, for whatever compiler the machine that runs a graph has. */
static const char vector_options_text[] = {
#embed "ops/vector_options.h"
    , 0};
static const char formula_support_text[] = {
#embed "ops/formula_support.h"
    , 0};
static const char elementary_text[] = {
#embed "ops/elementary.h"
    , 0};
static const char hasty_text[] = {
#embed "ops/hasty.h"
    , 0};
static const char segment_support_text[] = {
#embed "backends/cpu/source/support.inc"
    , 0};

/* A call for the library sends its block back to the interpreter, which needs the inputs as they
 * were. */
static bool can_inline(const CpuKernel *kernel, const Instruction *routine) {
  if (instruction_may_need_library(routine) && stage_overwrites_at_once(kernel->stage))
    return false;
  return kernel->loops->has_elementary && primitive_is_elementary(routine->primitive);
}

/* Halves are converted a span at a time: before the loop over its elements, or after it. */
static bool can_convert(const CpuKernel *kernel, const Step *step, Primitive primitive) {
  if (!kernel->loops->converts_halves) return false;
  if (primitive == PRIMITIVE_FROM_FLOAT16) return step->uses[1] < kernel->stage->load_count;
  return primitive == PRIMITIVE_TO_FLOAT16 && step->uses[0] < kernel->stage->access_count &&
         !steps_read(kernel, step->uses[0], (int)(step - kernel->steps.steps) + 1);
}

static bool can_compile(const CpuKernel *kernel, const Step *step) {
  if (step->kind != STEP_INSTRUCTION) return step->kind != STEP_GATHER;
  const Instruction *instruction = &kernel->stage->instructions[step->source];
  if (instruction->kind != INSTRUCTION_PRIMITIVE) return instruction->kind == INSTRUCTION_CAST;
  return !primitive_table[instruction->primitive].is_routine || can_inline(kernel, instruction) ||
         can_convert(kernel, step, instruction->primitive);
}

bool c_source_is_one_loop(const CpuKernel *kernel) {
  const Steps *steps = &kernel->steps;
  for (int i = 0; i < steps->step_count; i++)
    if (!can_compile(kernel, &steps->steps[i])) return false;
  const int fault = kernel->stage->fault;
  return fault == NO_INSTRUCTION || (steps->cursors[fault] >= kernel->stage->access_count &&
                                     !steps->places[steps->cursors[fault]].constant);
}

static const char *support_for(Arena *arena, const CpuKernel *kernel) {
  Text names = {arena, ""};
  bool needs_maths = false;
  for (int i = 0; i < kernel->stage->instruction_count; i++) {
    const Instruction *routine = &kernel->stage->instructions[i];
    if (!routine->needed) continue;
    needs_maths |= instruction_has_hasty_twin(routine) && kernel->loops->has_elementary;
    if (routine->kind != INSTRUCTION_PRIMITIVE || !can_inline(kernel, routine)) continue;
    const char *name = primitive_table[routine->primitive].formula;
    text_printf(&names,
                "#undef %s\n#define %s(x, ...) "
                "_Generic(x, float: %s_float, double: %s_double)(x, ##__VA_ARGS__)\n",
                name, name, name, name);
  }
  if (!needs_maths) return formula_support_text;
  const char *maths = arena_printf(arena, "%s%s#undef BITS\n", elementary_text, hasty_text);
  return arena_printf(arena, "%s#define BITS 32\n%s#define BITS 64\n%s%s", formula_support_text,
                      maths, maths, names.data);
}

static void add_segment(CSource *source, const CpuKernel *kernel, Segment segment) {
  segment_write(&source->text, kernel, &segment, source->segment_count);
  *ARENA_PUSH(source->text.arena, source->segments, source->segment_count) = segment;
}

void c_source_write(CSource *source, Arena *arena, const CpuKernel *kernel) {
  const Steps *steps = &kernel->steps;
  *source = (CSource){{arena}};
  text_printf(&source->text, "%s", vector_options_text);
  const Dialect dialect = {support_for(arena, kernel),
                           "static inline __attribute__((always_inline))"};
  emit_prelude(&source->text, &dialect, kernel->stage);
  text_printf(&source->text, "enum { GROUP = %d, SPAN = %d, FOLD_LANES = %d, CURSORS = %d };\n%s",
              GROUP, kernel->span, FOLD_LANES, steps->cursor_count, segment_support_text);
  if (kernel->nests) add_segment(source, kernel, (Segment){0, steps->step_count});
  for (int first = 0, end = 0; !kernel->nests && first < steps->step_count; first = ++end) {
    while (end < steps->step_count && can_compile(kernel, &steps->steps[end])) end++;
    if (end > first) add_segment(source, kernel, (Segment){first, end});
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
