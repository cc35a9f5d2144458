#include "backends/device/needs.h"

static bool only_moves_bits(Primitive primitive) {
  return primitive == PRIMITIVE_SELECT || primitive == PRIMITIVE_NEGATE ||
         primitive == PRIMITIVE_ABS || primitive == PRIMITIVE_COPYSIGN;
}

Capability primitive_needs(Primitive primitive, Dtype from) {
  if (from == GRAPHRUN_FLOAT64) return CAPABILITY_FLOAT64;
  if (primitive == PRIMITIVE_QUOTIENT) /* narrow integers are divided as floats */
    return dtype_bits(from) < 32 ? CAPABILITY_EXACT_DIVISION : 0;
  if (from != GRAPHRUN_FLOAT32 || only_moves_bits(primitive)) return 0;
  const bool divides =
      primitive == PRIMITIVE_DIVIDE || primitive == PRIMITIVE_SQRT || primitive == PRIMITIVE_HYPOT;
  return CAPABILITY_SUBNORMALS | (divides ? CAPABILITY_EXACT_DIVISION : 0);
}

Capability cast_needs(Dtype from, Dtype to) {
  if (from != GRAPHRUN_FLOAT64 && to != GRAPHRUN_FLOAT64) return 0;
  const bool single = from == GRAPHRUN_FLOAT32 || to == GRAPHRUN_FLOAT32;
  return CAPABILITY_FLOAT64 | (single ? CAPABILITY_SUBNORMALS : 0);
}

static Capability instruction_needs(const Stage *stage, const Instruction *instruction) {
  const Dtype from = stage->instructions[max64(instruction->operands[0], 0)].dtype;
  if (instruction->kind == INSTRUCTION_PRIMITIVE)
    return primitive_needs(instruction->primitive, from);
  if (instruction->kind == INSTRUCTION_CAST) return cast_needs(from, instruction->dtype);
  return instruction->dtype == GRAPHRUN_FLOAT64 ? CAPABILITY_FLOAT64 : 0;
}

Capability stage_needs(const Stage *stage) {
  Capability needs = 0;
  for (int i = 0; i < stage->instruction_count; i++)
    if (stage->instructions[i].needed) needs |= instruction_needs(stage, &stage->instructions[i]);
  return needs;
}

const char *capability_name(Capability capabilities) {
  if (capabilities & CAPABILITY_FLOAT64) return "float64";
  return capabilities & CAPABILITY_SUBNORMALS ? "subnormal float32"
                                              : "exact float32 division and square root";
}

/* Not the conversions of 16-bit floats, which are single instructions. */
static bool calls_routine(const Instruction *instruction) {
  const PrimitiveInfo *info = &primitive_table[instruction->primitive];
  return instruction->needed && instruction->kind == INSTRUCTION_PRIMITIVE && info->is_routine &&
         info->cost > 1;
}

int64_t stage_length(const Stage *stage) {
  enum {
    ROUTINE_WEIGHT = 3
  }; /* a cost is for the usual case, and a routine has the rare ones too */
  int64_t length = 1;
  for (int i = 0; i < stage_point_instructions(stage); i++) {
    const Instruction *instruction = &stage->instructions[i];
    if (!instruction->needed || !instruction_computes(instruction)) continue;
    const int cost = instruction->kind == INSTRUCTION_PRIMITIVE
                         ? primitive_table[instruction->primitive].cost
                         : 1;
    length += calls_routine(instruction) ? ROUTINE_WEIGHT * cost : cost;
  }
  return length;
}

int stage_routines(const Stage *stage) {
  int count = 0;
  for (int i = 0; i < stage->instruction_count; i++)
    count += calls_routine(&stage->instructions[i]);
  return count;
}
