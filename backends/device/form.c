#include "backends/device/form.h"

enum {
  WIDEST_ACCESS = 16,
  MOST_BATCH_BYTES = 32, /* of one operand: beyond that, a warp's accesses lie too far apart */
  MOST_BATCH_COST = 512, /* where arithmetic outweighs memory, a batch only costs registers */
  SHORTEST_SHARED_CHUNK = 4 * FOLD_LANES
};

bool *accesses_in_use(Arena *arena, const Stage *stage) {
  bool *used = ARENA_NEW(arena, bool, stage->access_count);
  for (int i = 0; i < stage->instruction_count; i++) {
    const Instruction *load = &stage->instructions[i];
    if (load->needed && (load->kind == INSTRUCTION_LOAD || load->kind == INSTRUCTION_GATHER))
      used[load->access] = true;
  }
  for (int i = stage->load_count; i < stage->access_count; i++) used[i] = true;
  return used;
}

static int64_t cost_of(const Stage *stage) {
  int64_t cost = 1;
  for (int i = 0; i < stage->instruction_count; i++) {
    const Instruction *instruction = &stage->instructions[i];
    if (instruction->needed && instruction_computes(instruction))
      cost += instruction->kind == INSTRUCTION_PRIMITIVE
                  ? primitive_table[instruction->primitive].cost
                  : 1;
  }
  return cost;
}

/* As many as fill one wide access of the narrowest operand. */
static int choose_batch(const Stage *stage, int64_t row) {
  if (stage->fold_axis != NO_AXIS || stage_extracts(stage)) return 1;
  int64_t narrowest = WIDEST_ACCESS, widest = 1;
  for (const Access *access = stage->accesses; access < stage->accesses + stage->access_count;
       access++) {
    if (!access->array || access->gather_axis != NO_AXIS) continue;
    narrowest = min64(narrowest, access->size);
    widest = max64(widest, access->size);
  }
  const int64_t most = min64(min64(WIDEST_ACCESS / narrowest, MOST_BATCH_BYTES / widest),
                             MOST_BATCH_COST / cost_of(stage));
  const int batch = 1 << (bit_length((uint64_t)max64(most, 1)) - 1);
  return row >= 2 * (int64_t)batch ? batch : 1;
}

/* Floats have their order fixed, and integers may take any. */
static int choose_lanes(const Stage *stage) {
  if (stage->fold_lanes) return stage->fold_lanes;
  return stage->fold_axis != NO_AXIS && stage->fold_chunk >= SHORTEST_SHARED_CHUNK ? FOLD_LANES : 1;
}

static void number_words(Form *form, Arena *arena) {
  const Stage *stage = form->stage;
  const bool *used = accesses_in_use(arena, stage);
  form->access_words = ARENA_NEW(arena, int, stage->access_count);
  form->constant_words = ARENA_NEW(arena, int, stage->instruction_count);
  form->word_count = WORD_EXTENTS + form->axes;
  for (int i = 0; i < stage->access_count; i++) {
    form->access_words[i] = used[i] ? form->word_count : UNUSED;
    if (used[i]) form->word_count += 1 + form->axes + access_is_indexed(stage, i);
  }
  for (int i = 0; i < stage->instruction_count; i++) {
    const Instruction *constant = &stage->instructions[i];
    const bool is_argument =
        constant->needed && constant->kind == INSTRUCTION_CONSTANT && !emit_is_immediate(stage, i);
    form->constant_words[i] = is_argument ? form->word_count++ : UNUSED;
  }
}

Form form_choose(Arena *arena, const Stage *stage, const Device *device, const Shape *extents) {
  Form form = {stage, extents->rank, extents->rank + (stage->fold_axis != NO_AXIS),
               choose_batch(stage, extents->dims[extents->rank - 1]), choose_lanes(stage)};
  number_words(&form, arena);
  form.words_in_memory = (1 + form.word_count) * (int)sizeof(int64_t) > device->argument_bytes;
  return form;
}
