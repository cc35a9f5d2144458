#include "backends/cpu/pairing.h"

/* The step that does `first` and the one after it, or one without a loop. */
static Step pair_at(const CpuKernel *kernel, Arena *arena, const Step *first) {
  const Step *second = first + 1;
  if (first->kind != STEP_INSTRUCTION || second->kind != STEP_INSTRUCTION) return (Step){0};
  const Instruction *inner = &kernel->stage->instructions[first->source];
  const Instruction *outer = &kernel->stage->instructions[second->source];
  const bool on_right = outer->operands[1] == first->source;
  if (inner->kind != INSTRUCTION_PRIMITIVE || outer->kind != INSTRUCTION_PRIMITIVE ||
      outer->operand_count != 2 || kernel->steps.users[first->source] != 1 ||
      (!on_right && outer->operands[0] != first->source))
    return (Step){0};
  const int uses[] = {second->uses[0], first->uses[1], first->uses[2],
                      second->uses[on_right ? 1 : 2]};
  return (Step){
      loops_pair(kernel->loops, inner->primitive, outer->primitive, on_right, inner->dtype),
      arena_copy(arena, uses, sizeof uses), STEP_INSTRUCTION, second->source};
}

void pair_steps(CpuKernel *kernel, Arena *arena) {
  const Step *step = kernel->steps.steps, *end = step + kernel->steps.step_count;
  Tier *tier = &kernel->interpreter;
  tier->steps = ARENA_NEW(arena, Step, kernel->steps.step_count);
  for (tier->step_count = 0; step < end; step++) {
    const Step pair = step + 1 < end ? pair_at(kernel, arena, step) : (Step){0};
    tier->steps[tier->step_count++] = pair.loop ? pair : *step;
    step += pair.loop != NULL;
  }
}
