#include "backends/emitter.h"

const char *emit_type(Dtype dtype) {
  static const char *const names[DTYPE_COUNT] = {
      [GRAPHRUN_BOOL] = "Bool",       [GRAPHRUN_INT8] = "int8_t",
      [GRAPHRUN_INT16] = "int16_t",   [GRAPHRUN_INT32] = "int32_t",
      [GRAPHRUN_INT64] = "int64_t",   [GRAPHRUN_UINT8] = "uint8_t",
      [GRAPHRUN_UINT16] = "uint16_t", [GRAPHRUN_UINT32] = "uint32_t",
      [GRAPHRUN_UINT64] = "uint64_t", [GRAPHRUN_FLOAT32] = "float",
      [GRAPHRUN_FLOAT64] = "double"};
  return names[dtype];
}

static Dtype operand_dtype(const Stage *stage, const Instruction *instruction) {
  return stage->instructions[instruction->operands[0]].dtype;
}

/* The names that formulas.def gives to the types around T. */
static void emit_formula_types(Text *text, Dtype dtype) {
  const int size = dtype_size(dtype);
  const Kind kind = dtype_is(dtype, KIND_SIGNED) ? KIND_SIGNED : KIND_UNSIGNED;
  const Dtype modular =
      dtype_is(dtype, KIND_FLOAT) ? dtype : dtype_of(KIND_UNSIGNED, (int)max64(size, 4));
  text_printf(text, "  typedef %s T; typedef %s Unsigned; typedef %s Modular; typedef %s Twice;\n",
              emit_type(dtype), emit_type(dtype_of(KIND_UNSIGNED, size)), emit_type(modular),
              emit_type(dtype_of(kind, (int)min64(2 * (int64_t)size, 8))));
  text_printf(text, "  enum { BITS = %d }; T t, k = b; Unsigned u;\n", dtype_bits(dtype));
}

static void emit_formula(Text *text, const Dialect *dialect, const Instruction *instruction,
                         Dtype from) {
  const PrimitiveInfo *info = &primitive_table[instruction->primitive];
  const char *result = emit_type(instruction->dtype), *type = emit_type(from);
  const bool is_long = info->is_routine && info->cost > 1;
  const char *function = is_long && dialect->routine ? dialect->routine : dialect->function;
  text_printf(text, "%s %s %s_%s(%s a, %s b, Bool c) {\n", function, result, info->name, type, type,
              type);
  if (!info->is_routine) emit_formula_types(text, from);
  const char *arguments = !info->is_routine ? "" : info->operand_count == 1 ? "(a)" : "(a, b)";
  text_printf(text, "  return (%s)(%s%s);\n}\n", result, info->formula, arguments);
}

static void emit_bitcast(Text *text, const Dialect *dialect, Dtype from, Dtype to) {
  text_printf(text, "%s %s %s_as_%s(%s a) { union { %s a; %s b; } u; u.a = a; return u.b; }\n",
              dialect->function, emit_type(to), emit_type(from), emit_type(to), emit_type(from),
              emit_type(from), emit_type(to));
}

/* Between integers, C's conversion keeps the bits. */
static bool needs_union(const Stage *stage, const Instruction *instruction) {
  return instruction->kind == INSTRUCTION_BITCAST &&
         (dtype_is(instruction->dtype, KIND_FLOAT) ||
          dtype_is(operand_dtype(stage, instruction), KIND_FLOAT));
}

typedef bool Formulas[PRIMITIVE_COUNT][DTYPE_COUNT];

static void emit_folds(Text *text, const Dialect *dialect, const Stage *stage, Formulas known) {
  for (const Store *store = stage->stores; store < stage->stores + stage->store_count; store++) {
    const Dtype dtype = stage->instructions[store->values[0]].dtype;
    if (store->kind != STORE_FOLD || known[store->fold][dtype]) continue;
    known[store->fold][dtype] = true;
    emit_formula(text, dialect, &(Instruction){INSTRUCTION_PRIMITIVE, store->fold, dtype}, dtype);
  }
}

void emit_prelude(Text *text, const Dialect *dialect, const Stage *stage) {
  Formulas formulas = {{false}};
  bool bitcasts[DTYPE_COUNT][DTYPE_COUNT] = {{false}};
  text_printf(text, "%s\n", dialect->support);
  for (int i = 0; i < stage->instruction_count; i++) {
    const Instruction *instruction = &stage->instructions[i];
    const bool is_primitive = instruction->kind == INSTRUCTION_PRIMITIVE;
    if (!instruction->needed || (!is_primitive && !needs_union(stage, instruction))) continue;
    const Dtype from = operand_dtype(stage, instruction);
    bool *known = is_primitive ? &formulas[instruction->primitive][from]
                               : &bitcasts[from][instruction->dtype];
    if (*known) continue;
    *known = true;
    if (is_primitive)
      emit_formula(text, dialect, instruction, from);
    else
      emit_bitcast(text, dialect, from, instruction->dtype);
  }
  if (!stage->total_count) emit_folds(text, dialect, stage, formulas); /* or they are above */
}

/* Shift counts, masks and the numbers around zero let the compiler choose better instructions, and
 * are seldom params. */
bool emit_is_immediate(const Stage *stage, int instruction) {
  const Instruction *constant = &stage->instructions[instruction];
  if (constant->kind != INSTRUCTION_CONSTANT || !dtype_is(constant->dtype, KINDS_EXACT))
    return false;
  const Wide value = scalar_to_number(constant->bits, constant->dtype).integer;
  if (value >= -1 && value <= 1) return true;
  for (int i = instruction + 1; i < stage->instruction_count; i++) {
    const Instruction *user = &stage->instructions[i];
    const bool on_bits =
        user->primitive >= PRIMITIVE_AND && user->primitive <= PRIMITIVE_SHIFT_RIGHT_BY;
    if (user->kind == INSTRUCTION_PRIMITIVE && on_bits && user->operands[1] == instruction)
      return true;
  }
  return false;
}

void emit_statement(Text *text, const Stage *stage, int number) {
  const Instruction *instruction = &stage->instructions[number];
  const int *operands = instruction->operands;
  const char *type = emit_type(instruction->dtype);
  text_printf(text, "const %s v%d = ", type, number);
  if (instruction->kind == INSTRUCTION_CONSTANT) {
    text_printf(text, "(%s)0x%llxU;\n", type, (unsigned long long)instruction->bits);
    return;
  }
  const char *from = emit_type(operand_dtype(stage, instruction));
  if (needs_union(stage, instruction)) {
    text_printf(text, "%s_as_%s(v%d);\n", from, type, operands[0]);
  } else if (instruction->kind == INSTRUCTION_PRIMITIVE) {
    text_printf(text, "%s_%s(", primitive_table[instruction->primitive].name, from);
    for (int i = 0; i < MAX_OPERANDS; i++) {
      if (i < instruction->operand_count)
        text_printf(text, "%sv%d", i ? ", " : "", operands[i]);
      else
        text_printf(text, ", 0");
    }
    text_printf(text, ");\n");
  } else {
    text_printf(text, "(%s)v%d;\n", type, operands[0]);
  }
}
