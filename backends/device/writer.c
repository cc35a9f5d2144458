#include "backends/device/writer.h"

const char *scalar_type(const Writer *writer, int access) {
  return emit_type(writer->stage->accesses[access].array->scalar);
}

bool batch_has_totals(const Writer *writer) {
  return writer->body->axis < writer->form->rank;
}

void open_loop(Writer *writer, const char *variable, int count) {
  if (count == 1)
    WRITE(writer, "{ const int %s = 0;\n", variable);
  else
    WRITE(writer, "%sfor (int %s = 0; %s < %d; %s++) {\n", writer->unroll, variable, variable,
          count, variable);
}

/* ---- Places -----------------------------------------------------------------------------------
 */

/* They are signed, so that the compiler may assume that they do not wrap. */
const char *coordinates_of(Writer *writer, const char *number, const char *const *scales,
                           int fastest) {
  const int rank = writer->form->rank;
  int order[MAX_RANK], count = 0;
  if (fastest != NO_AXIS) order[count++] = fastest;
  for (int axis = rank - 1; axis >= 0; axis--)
    if (axis != fastest) order[count++] = axis;
  Text text = {writer->text.arena};
  text_printf(&text, "uint32_t rest = %s;\n", number);
  for (int i = 0; i < count; i++) {
    const int axis = order[i];
    const char *steps = i == count - 1 && !form_folds(writer->form)
                            ? "rest"
                            : FORMAT(writer, "take_steps(&rest, W[%d], W[%d])",
                                     axis_word(axis, AXIS_STEPS), axis_word(axis, AXIS_DIVIDER));
    text_printf(&text, "const int32_t i%d = (int32_t)%s%s;\n", axis, steps,
                scales && scales[axis] ? scales[axis] : "");
  }
  return text.data;
}

const char *numbered(Writer *writer, const char *number) {
  return FORMAT(writer, "const int32_t e = %s;\n%s", number,
                coordinates_of(writer, "e", nullptr, NO_AXIS));
}

static const char *wide_coordinate(Writer *writer, int axis) {
  return writer->steps && axis == writer->stepping_axis
             ? FORMAT(writer, "(int64_t)(i%d - %s) + %s", axis, writer->steps, writer->steps)
             : FORMAT(writer, "(int64_t)i%d", axis);
}

/* `j` is " + j" for an element of the batch, and empty for its first. */
static const char *offset_with(Writer *writer, int access, const char *j) {
  const Body *body = writer->body;
  const Pattern pattern = body->patterns[access];
  const int size = writer->stage->accesses[access].size;
  if (pattern.flat) return FORMAT(writer, "((int64_t)e%s) * %d", j, size);
  Text text = {writer->text.arena};
  text_printf(&text, "0");
  for (int axis = 0; axis < writer->form->axes; axis++) {
    if (pattern.still >> axis & 1) continue;
    text_printf(&text, " + (%s%s) * ", wide_coordinate(writer, axis),
                axis == body->axis && body->in_row ? j : "");
    if (pattern.dense >> axis & 1)
      text_printf(&text, "%d", size);
    else
      text_printf(&text, "W[%d]", stride_word(writer->form, access, axis));
  }
  return text.data;
}

const char *offset_of_batch(Writer *writer, int access) {
  return offset_with(writer, access, "");
}

static const char *offset_of(Writer *writer, int access) {
  return offset_with(writer, access, " + j");
}

const char *pointer_into(Writer *writer, int access, const char *type, const char *offset) {
  const Form *form = writer->form;
  return FORMAT(writer, "AT(%s, %s + W[%d] + (%s))", type,
                form->resident && form->resident[access] ? "resident" : "block",
                form->access_words[access], offset);
}

static void open_batches(Writer *writer) {
  open_loop(writer, "u", writer->body->spread);
  WRITE(writer, "%s {\n", writer->whereabouts);
}

static void open_elements(Writer *writer) {
  open_loop(writer, "j", writer->body->batch);
  if (!writer->body->in_row) WRITE(writer, "%s", coordinates_of(writer, "e + j", nullptr, NO_AXIS));
}

/* ---- Records --------------------------------------------------------------------------------- */

static const char *wide_type(int bytes) {
  return bytes == 16 ? "Bytes16" : bytes == 8 ? "Bytes8" : bytes == 4 ? "uint32_t" : "uint16_t";
}

static int wide_count(const Writer *writer, int access) {
  const int width = writer->body->patterns[access].width;
  return width ? writer->body->batch * writer->stage->accesses[access].size / width : 0;
}

static int skewed_words(const Writer *writer, int access) {
  return writer->body->patterns[access].may_skew
             ? writer->body->batch * writer->stage->accesses[access].size / SKEWED_WORD
             : 0;
}

static void declare_records(Writer *writer, int access) {
  const Body *body = writer->body;
  WRITE(writer, "union { %s lanes[%d];", scalar_type(writer, access),
        body->batch * writer->stage->accesses[access].lanes);
  if (wide_count(writer, access))
    WRITE(writer, " %s wide[%d];", wide_type(body->patterns[access].width),
          wide_count(writer, access));
  if (skewed_words(writer, access))
    WRITE(writer, " uint32_t words[%d];", skewed_words(writer, access));
  WRITE(writer, " } r%d[%d];\n", access, body->spread);
}

static void write_move(Writer *writer, int access, const char *registers, const char *pointer,
                       int index) {
  if (access < writer->stage->load_count)
    WRITE(writer, "r%d[u].%s = %s[%d];\n", access, registers, pointer, index);
  else
    WRITE(writer, "%s[%d] = r%d[u].%s;\n", pointer, index, access, registers);
}

static void write_wide_moves(Writer *writer, int access) {
  const char *type = wide_type(writer->body->patterns[access].width);
  const char *pointer = pointer_into(writer, access, type, offset_of_batch(writer, access));
  for (int i = 0; i < wide_count(writer, access); i++)
    write_move(writer, access, FORMAT(writer, "wide[%d]", i), pointer, i);
}

static void write_scalar_moves(Writer *writer, int access) {
  const int lanes = writer->stage->accesses[access].lanes;
  const char *pointer =
      pointer_into(writer, access, scalar_type(writer, access), offset_of(writer, access));
  open_elements(writer);
  for (int lane = 0; lane < lanes; lane++)
    write_move(writer, access, FORMAT(writer, "lanes[j * %d + %d]", lanes, lane), pointer, lane);
  WRITE(writer, "}\n");
}

/* The word after the last is loaded only if a byte of it is wanted. */
static void write_skewed_load(Writer *writer, int access) {
  const int count = skewed_words(writer, access);
  const char *offset = offset_of_batch(writer, access);
  WRITE(writer, "{ const int skew = (W[%d] + %s) & 3;\nuint32_t words[%d] = {",
        writer->form->access_words[access], offset, count + 1);
  const char *first = pointer_into(writer, access, "uint32_t", FORMAT(writer, "%s - skew", offset));
  for (int i = 0; i < count; i++) WRITE(writer, "%s[%d], ", first, i);
  WRITE(writer, "skew ? %s[%d] : 0};\n", first, count);
  open_loop(writer, "k", count);
  WRITE(writer, "r%d[u].words[k] = ((uint64_t)words[k + 1] << 32 | words[k]) >> 8 * skew;\n}}\n",
        access);
}

static void write_moves(Writer *writer, int first, int end, bool skewed) {
  open_batches(writer);
  for (int i = first; i < end; i++) {
    if (!moves_records(writer->form, i) || writer->body->patterns[i].is_exchanged) continue;
    if (skewed && skewed_words(writer, i))
      write_skewed_load(writer, i);
    else
      (wide_count(writer, i) ? write_wide_moves : write_scalar_moves)(writer, i);
  }
  WRITE(writer, "}}\n");
}

void write_loads(Writer *writer) {
  const int count = writer->stage->load_count;
  bool may_skew = false;
  for (int i = 0; i < count; i++) {
    if (moves_records(writer->form, i)) declare_records(writer, i);
    may_skew |= writer->body->patterns[i].may_skew;
  }
  if (may_skew) {
    WRITE(writer, "if (W[%d]) {\n", WORD_SKEWED);
    write_moves(writer, 0, count, true);
    WRITE(writer, "} else ");
  }
  WRITE(writer, "{\n");
  write_moves(writer, 0, count, false);
  WRITE(writer, "}\n");
}

/* ---- Faults of NVIDIA's compilers ------------------------------------------------------------
 *
 * They miscompile some sequences of integer instructions, so the results of those are hidden from
 * the next. Seen with CUDA 13.0:
 *
 *   max(max(x, -x), y)    is fused into one instruction from sm_90 on, without the negation
 *   int16(int8(-x - y))   keeps a 17th bit from negating in a register of 16
 *   int16(int8(x - y))    is not extended, if `x` and `y` are the low halves of words
 */

static bool is_extreme(Primitive primitive) {
  return primitive == PRIMITIVE_MAXIMUM || primitive == PRIMITIVE_MINIMUM ||
         primitive == PRIMITIVE_MAGNITUDE;
}

static bool fits_a_register(Dtype dtype) {
  return dtype_is(dtype, KINDS_INTEGER) && dtype_bits(dtype) <= 32;
}

static bool must_stand_alone(const Stage *stage, const Instruction *instruction) {
  if (!fits_a_register(instruction->dtype) || !instruction_computes(instruction)) return false;
  const bool narrow = dtype_bits(instruction->dtype) < 32;
  const Instruction *a = &stage->instructions[instruction->operands[0]];
  if (instruction->kind != INSTRUCTION_PRIMITIVE)
    return narrow && dtype_is(a->dtype, KINDS_INTEGER);
  switch (instruction->primitive) {
  case PRIMITIVE_AND:
  case PRIMITIVE_OR:
  case PRIMITIVE_XOR: return false;
  case PRIMITIVE_SELECT: /* it may be an extreme */
    return a->kind != INSTRUCTION_CONSTANT ||
           stage->instructions[instruction->operands[1]].kind != INSTRUCTION_CONSTANT;
  default:
    return is_extreme(instruction->primitive) || (narrow && dtype_is(a->dtype, KINDS_INTEGER));
  }
}

const char *folded(Writer *writer, int number, const char *total, const char *term) {
  const Instruction *fold = &writer->stage->instructions[number];
  /* A narrower one is hidden already. */
  const bool may_meet_negation =
      is_extreme(fold->primitive) && fits_a_register(fold->dtype) && dtype_bits(fold->dtype) == 32;
  return FORMAT(writer, "%s(%s_%s(%s, %s, 0))", may_meet_negation ? "hidden" : "",
                primitive_table[fold->primitive].name, emit_type(fold->dtype), total, term);
}

/* ---- Instructions ---------------------------------------------------------------------------- */

static const char *loaded_value(Writer *writer, const Instruction *load) {
  const Form *form = writer->form;
  const int number = load->access;
  const Access *access = &writer->stage->accesses[number];
  if (!access->array)
    return FORMAT(writer, "W[%d] + %s", form->access_words[number], offset_of(writer, number));
  if (load->kind == INSTRUCTION_LOAD)
    return FORMAT(writer, "r%d[u].lanes[j * %d + %d]", number, access->lanes, load->lane);
  const char *offset = FORMAT(writer, "%s + v%d * W[%d]", offset_of(writer, number),
                              load->operands[0], stride_word(form, number, form->axes));
  return FORMAT(writer, "%s[%d]", pointer_into(writer, number, scalar_type(writer, number), offset),
                load->lane);
}

static void write_statement(Writer *writer, int number) {
  const Instruction *instruction = &writer->stage->instructions[number];
  const DeviceDialect *dialect = writer->dialect;
  /* Devices convert in hardware, which beats this primitive's formula. */
  if (instruction->kind == INSTRUCTION_PRIMITIVE &&
      instruction->primitive == PRIMITIVE_ROUND_FLOAT16)
    WRITE(writer, "const float v%d = float_from_half(half_from_float(v%d));\n", number,
          instruction->operands[0]);
  else if (!dialect->statement || !dialect->statement(&writer->text, writer->stage, number))
    emit_statement(&writer->text, writer->stage, number);
}

static void write_alone(Writer *writer, int number) {
  const char *type = emit_type(writer->stage->instructions[number].dtype);
  WRITE(writer, "%s alone%d; {\n", type, number);
  write_statement(writer, number);
  WRITE(writer, "alone%d = hidden(v%d); }\nconst %s v%d = alone%d;\n", number, number, type, number,
        number);
}

static void write_instruction(Writer *writer, int number) {
  const Instruction *instruction = &writer->stage->instructions[number];
  const char *type = emit_type(instruction->dtype);
  const int word = writer->form->constant_words[number];
  if (word != UNUSED)
    WRITE(writer, "const %s v%d = %s(W[%d]);\n", type, number,
          instruction->dtype == GRAPHRUN_FLOAT32   ? "float_from_bits"
          : instruction->dtype == GRAPHRUN_FLOAT64 ? "double_from_bits"
                                                   : "",
          word);
  else if (instruction->kind == INSTRUCTION_LOAD || instruction->kind == INSTRUCTION_GATHER)
    WRITE(writer, "const %s v%d = %s;\n", type, number, loaded_value(writer, instruction));
  else if (must_stand_alone(writer->stage, instruction))
    write_alone(writer, number);
  else
    write_statement(writer, number);
}

void write_instructions(Writer *writer, int first, int end) {
  for (int i = first; i < end; i++)
    if (writer->stage->instructions[i].needed) write_instruction(writer, i);
}

static void write_term(Writer *writer, int number) {
  const char *total = batch_has_totals(writer)
                          ? FORMAT(writer, "total%d[j]", number)
                          : FORMAT(writer, "total%d[(u * %d + j) %% %d]", number,
                                   writer->body->batch, writer->form->own_lanes);
  const int term = writer->stage->instructions[number].operands[0];
  WRITE(writer, "%s = %s;\n", total, folded(writer, number, total, FORMAT(writer, "v%d", term)));
}

static void write_result(Writer *writer, const Store *store) {
  const int number = store->access, lanes = writer->stage->accesses[number].lanes;
  for (int lane = 0; store->kind != STORE_FOLD && lane < lanes; lane++)
    WRITE(writer, "r%d[u].lanes[j * %d + %d] = v%d;\n", number, lanes, lane, store->values[lane]);
}

static void write_arithmetic(Writer *writer) {
  const Stage *stage = writer->stage;
  open_batches(writer);
  open_elements(writer);
  write_instructions(writer, 0, stage_point_instructions(stage));
  for (int i = 0; i < stage->total_count; i++) write_term(writer, stage->first_total + i);
  if (stage->fault != NO_INSTRUCTION) WRITE(writer, "fault |= v%d;\n", stage->fault);
  if (writer->mask != NO_INSTRUCTION) WRITE(writer, "keep[u] = v%d;\n", writer->mask);
  for (int i = 0; i < stage->store_count; i++) write_result(writer, &stage->stores[i]);
  WRITE(writer, "}}}\n");
}

void write_results(Writer *writer) {
  const Stage *stage = writer->stage;
  for (int i = stage->load_count; i < stage->access_count; i++)
    if (moves_records(writer->form, i) || access_stores(stage, i, STORE_EXTRACT))
      declare_records(writer, i);
  if (writer->mask != NO_INSTRUCTION) WRITE(writer, "Bool keep[%d] = {0};\n", writer->body->spread);
  write_arithmetic(writer);
  if (writer->form->rehearses)
    WRITE(writer, "if (W[%d] && !CONTROL[%d])\n", WORD_STORING, CONTROL_FAULT);
  WRITE(writer, "{\n");
  write_moves(writer, stage->load_count, stage->access_count, false);
  WRITE(writer, "}\n");
}
