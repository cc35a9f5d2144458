#include "backends/device/form.h"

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

static void number_words(Form *form, Arena *arena) {
  const Stage *stage = form->stage;
  const bool *used = accesses_in_use(arena, stage);
  form->access_words = ARENA_NEW(arena, int, stage->access_count);
  form->constant_words = ARENA_NEW(arena, int, stage->instruction_count);
  form->word_count = axis_word(form->axes, 0);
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

Form form_start(Arena *arena, const Stage *stage, const Device *device, int rank) {
  const bool has_warps = device->driver->dialect->has_warps;
  Form form = {stage,
               device->group_size,
               has_warps ? WARP_SIZE : device->group_size,
               has_warps,
               rank,
               rank + (stage->fold_axis != NO_AXIS)};
  number_words(&form, arena);
  form.words_in_memory =
      (KERNEL_POINTERS + form.word_count) * (int)sizeof(int64_t) > device->argument_bytes;
  return form;
}
