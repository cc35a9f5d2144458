#include "backends/cpu/promotion.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "backends/cpu/c_source.h"
#include "backends/cpu/compiler.h"
#include "backends/cpu/trial.h"

/* Each step is taken once the work so far, in nanoseconds, is about what the step costs. */
enum {
  WORK_BEFORE_LOOKING = 2000000,
  WORK_BEFORE_COMPILING = 100000000,
  WORK_BETWEEN_POLLS = 1000000,
  WORK_OF_ANY_WINDOW = 300,
  MOST_INSTRUCTIONS = 1000 /* a compiler's time grows much faster than the source */
};

typedef enum Phase { PHASE_LOOK, PHASE_COMPILE, PHASE_WAIT, PHASE_SETTLED } Phase;

struct Promotion {
  CpuKernel *kernel;
  Phase phase;
  Arena arena;
  CSource source;
  CacheKey key;

  /* A run's first thread counts for all. It writes amid the struct, where no other thread reads. */
  double nanoseconds_per_element;
  _Atomic int64_t work, due; /* `due` is INT64_MAX while a thread takes a step, and for good */
  Compilation compilation;
  void *library;
  Tier tier;
};

static void write_source(void *context) {
  Promotion *promotion = context;
  c_source_write(&promotion->source, &promotion->arena, promotion->kernel);
  promotion->tier.steps =
      ARENA_NEW(&promotion->arena, Step, promotion->kernel->steps.step_count + 1);
}

static void add_interpreted(Tier *tier, const Steps *steps, int first, int end) {
  for (int i = first; i < end; i++) tier->steps[tier->step_count++] = steps->steps[i];
}

/* The interpreter's steps, with one in place of each segment that is worth it. */
static bool link_segments(Promotion *promotion) {
  const CpuKernel *kernel = promotion->kernel;
  Tier *tier = &promotion->tier;
  int linked = 0;
  tier->step_count = 0;
  tier->leaves_fault = kernel->interpreter.leaves_fault;
  for (int i = 0; i < promotion->source.segment_count; i++) {
    char name[32];
    snprintf(name, sizeof name, "segment_%d", i);
    Loop *compiled = (Loop *)dlsym(promotion->library, name);
    const Segment segment = promotion->source.segments[i];
    if (!compiled) return false;
    if (!segment_keeps_up(kernel, compiled, segment)) continue;
    add_interpreted(tier, &kernel->steps, linked, segment.first);
    tier->steps[tier->step_count++] = (Step){compiled, nullptr, STEP_SEGMENT};
    tier->leaves_fault &= !segment.reports_fault;
    linked = segment.end;
  }
  add_interpreted(tier, &kernel->steps, linked, kernel->steps.step_count);
  return true;
}

/* Tells the driver what the linked steps leave for it to do. */
static void describe_tier(Tier *tier, const CpuKernel *kernel, const CSource *source) {
  const bool ends_compiled =
      tier->step_count && tier->steps[tier->step_count - 1].kind == STEP_SEGMENT;
  for (int store = 0; ends_compiled && store < kernel->stage->store_count; store++)
    if (c_source_can_stream(kernel, source, store)) tier->streamable |= 1 << store;
  const bool alone = tier->step_count == 1 && ends_compiled;
  /* What the driver has left to do must take short turns with the loads from memory. */
  const bool is_all =
      __builtin_popcount((unsigned)tier->streamable) == kernel->stage->store_count ||
      !kernel->interpreter.prefetches;
  tier->block = alone && is_all && !kernel->copies_from_memory ? kernel->long_block
                                                               : kernel->interpreter.block;
  tier->keeps_nothing = alone && !tier->leaves_fault;
  tier->prefetches = !alone && kernel->interpreter.prefetches;
}

/* Takes the bytes, which may be null. */
static bool install(Promotion *promotion, void *bytes, size_t size, bool keep) {
  promotion->library = bytes ? library_from_bytes(bytes, size) : nullptr;
  const bool linked = promotion->library && link_segments(promotion);
  if (linked) {
    describe_tier(&promotion->tier, promotion->kernel, &promotion->source);
    if (promotion->tier.keeps_nothing || !promotion->kernel->nests)
      atomic_store_explicit(&promotion->kernel->tier, &promotion->tier, memory_order_release);
    if (keep) kernel_cache_write(promotion->key, bytes, size);
  }
  free(bytes);
  return linked;
}

static Phase take_step(Promotion *promotion, bool wait) {
  size_t size = 0;
  Error ignored;
  if (promotion->phase == PHASE_LOOK) {
    if (!arena_try(&promotion->arena, &ignored, write_source, promotion) ||
        promotion->source.segment_count == 0 ||
        !compiler_key(promotion->source.text.data, &promotion->key))
      return PHASE_SETTLED;
    void *cached = kernel_cache_read(promotion->key, &size);
    return install(promotion, cached, size, false) ? PHASE_SETTLED : PHASE_COMPILE;
  }
  if (promotion->phase == PHASE_COMPILE)
    return compilation_start(&promotion->compilation, promotion->source.text.data) ? PHASE_WAIT
                                                                                   : PHASE_SETTLED;
  if (!compilation_is_over(&promotion->compilation, wait)) return PHASE_WAIT;
  void *compiled = compilation_end(&promotion->compilation, &size);
  install(promotion, compiled, size, true);
  return PHASE_SETTLED;
}

/* The interpreter has a loop of its own for each single step, and for a plain sum of floats. */
static bool could_gain(const CpuKernel *kernel) {
  if (kernel->nests && kernel->folds_rows)
    return !kernel->may_only_fold || !kernel->stage->fold_lanes;
  const bool spares_the_driver = kernel->streams || kernel->nests;
  return kernel->steps.step_count > (spares_the_driver ? 0 : 1);
}

void promotion_prepare(CpuKernel *kernel, Arena *arena, const Tuning *tuning) {
  if (tuning->compile == GRAPHRUN_COMPILE_OFF || !could_gain(kernel) ||
      kernel->stage->instruction_count > MOST_INSTRUCTIONS)
    return;
  Promotion *promotion = kernel->promotion = ARENA_NEW(arena, Promotion, 1);
  promotion->kernel = kernel;
  promotion->nanoseconds_per_element =
      tuning->nanoseconds * tuning->threads / (double)shape_count(&kernel->stage->space);
  /* Work that is sure to come counts for a part, so that a long run compiles at its start. */
  promotion->work = (int64_t)(tuning->nanoseconds < 1e18 ? tuning->nanoseconds / 4 : 1e18);
  promotion->due = tuning->compile == GRAPHRUN_COMPILE_WAIT ? INT64_MAX : WORK_BEFORE_LOOKING;
  while (tuning->compile == GRAPHRUN_COMPILE_WAIT && promotion->phase != PHASE_SETTLED)
    promotion->phase = take_step(promotion, true);
}

void promotion_advance(CpuKernel *kernel, const Walk *window) {
  Promotion *promotion = kernel->promotion;
  int64_t due = atomic_load_explicit(&promotion->due, memory_order_relaxed);
  if (due == INT64_MAX) return;
  double nanoseconds = promotion->nanoseconds_per_element;
  for (int axis = 0; axis < window->rank; axis++) nanoseconds *= (double)window->counts[axis];
  const int64_t work =
      atomic_fetch_add(&promotion->work, (int64_t)nanoseconds + WORK_OF_ANY_WINDOW);
  if (work < due || !atomic_compare_exchange_strong(&promotion->due, &due, INT64_MAX)) return;
  promotion->phase = take_step(promotion, false);
  if (promotion->phase == PHASE_COMPILE)
    promotion->due = WORK_BEFORE_COMPILING;
  else if (promotion->phase == PHASE_WAIT)
    promotion->due = work + WORK_BETWEEN_POLLS;
}

void promotion_release(CpuKernel *kernel) {
  Promotion *promotion = kernel->promotion;
  size_t size;
  if (!promotion) return;
  if (promotion->phase == PHASE_WAIT) free(compilation_end(&promotion->compilation, &size));
  if (promotion->library) dlclose(promotion->library);
  arena_free(&promotion->arena);
}
