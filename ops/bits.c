/* Bit operations. None of them can fail. */
#include "ops/expansion.h"

static ValueId complement(Program *p, ValueId x) {
  return value_is(p, x, KIND_BOOL) ? negation(p, x) : differing(p, x, integer_like(p, x, -1));
}

static ValueId real_invert(Call *call, const ValueId *x) {
  return complement(call->program, x[0]);
}

/* As in NumPy, the bits of the magnitude. */
static ValueId real_count(Call *call, const ValueId *x) {
  Program *p = call->program;
  const ValueId size = value_is(p, x[0], KIND_SIGNED) ? maximum(p, x[0], negate(p, x[0])) : x[0];
  return unary(p, PRIMITIVE_COUNT_BITS, bits_as(p, size, KIND_UNSIGNED));
}

static Operand lower_shift(Call *call) {
  const Dtype dtype = common_dtype(call, call->args, 2);
  const Operand count = call->args[1];
  if (dtype_is(dtype, KINDS_INTEGER) && count.kind == OPERAND_NUMBER &&
      count.number.integer >= dtype_bits(dtype))
    refuse(call,
           "a shift by %s leaves nothing of %s; cast to a wider type first, as in uint64(x) << 32",
           number_label(count.number, dtype).text, dtype_name(dtype));
  return lower_elementwise(call);
}

static Operand lower_bitcast(Call *call) {
  const Tensor x = to_tensor(call, call->args[0]);
  const Dtype dtype = to_dtype(call, call->args[1]);
  require_kind(call, x.dtype);
  require_kind(call, dtype);
  if (dtype_size(dtype) != dtype_size(x.dtype))
    refuse(call, "bitcast needs types of one size, but %s has %d bits and %s has %d",
           dtype_name(x.dtype), dtype_bits(x.dtype), dtype_name(dtype), dtype_bits(dtype));
  if (dtype == GRAPHRUN_BOOL) return operand_of_tensor(tensor_cast(call, x, dtype));
  const Parts parts = {program_bitcast(call->program, x.parts.re, held_dtype(dtype))};
  return operand_of_tensor(derive(call, dtype, parts, &x, 1));
}

/* ---- Bit fields, as PTX's bfe and bfi define them -------------------------------------------- */

/* The operands of get_bits or set_bits, and their low bits as unsigned values as wide as x. */
typedef struct Field {
  Tensor operands[MAX_PARAMETERS];
  ValueId x, value, pos, len;
} Field;

static ValueId read_operand(Call *call, Field *field, int index, Wide mask) {
  Program *p = call->program;
  Operand operand = call->args[index];
  if (operand.kind == OPERAND_NUMBER && number_is_exact(operand.number) && index > 0)
    operand.number = number_integer((uint64_t)operand.number.integer);
  const Tensor tensor = field->operands[index] = to_tensor(call, operand);
  if (index == 0 || !dtype_is(tensor.dtype, KIND_BOOL)) require_kind(call, tensor.dtype);
  const Dtype word = dtype_of(KIND_UNSIGNED, dtype_size(field->operands[0].dtype));
  return both(p, program_cast(p, tensor.parts.re, word), integer_constant(p, word, mask));
}

static Field read_field(Call *call, bool has_value) {
  enum { LOW_BYTE = 0xff };
  Field field;
  field.x = read_operand(call, &field, 0, -1);
  field.value = has_value ? read_operand(call, &field, 1, -1) : NO_VALUE;
  field.pos = read_operand(call, &field, 1 + has_value, LOW_BYTE);
  field.len = read_operand(call, &field, 2 + has_value, LOW_BYTE);
  return field;
}

static ValueId low_ones(Program *p, ValueId count) {
  return complement(p, binary(p, PRIMITIVE_SHIFT_LEFT, integer_like(p, count, -1), count));
}

/* Moves the field to the top of the word, and brings it down with its sign. */
static ValueId extend_sign(Program *p, const Field *field) {
  const ValueId width = integer_like(p, field->x, dtype_bits(dtype_of_value(p, field->x)));
  const ValueId pos = minimum(p, field->pos, width);
  const ValueId end = minimum(p, add(p, pos, minimum(p, field->len, width)), width);
  const ValueId above = subtract(p, width, end);
  const ValueId top = bits_as(p, binary(p, PRIMITIVE_SHIFT_LEFT, field->x, above), KIND_SIGNED);
  const ValueId extended =
      binary(p, PRIMITIVE_SHIFT_RIGHT, top, bits_as(p, add(p, above, pos), KIND_SIGNED));
  return choose(p, is_zero(p, field->len), zero_like(p, top), extended);
}

static Operand finish_field(Call *call, const Field *field, ValueId bits) {
  const Dtype dtype = field->operands[0].dtype;
  const Parts parts = {program_bitcast(call->program, bits, dtype)};
  return operand_of_tensor(derive(call, dtype, parts, field->operands, field->value ? 4 : 3));
}

static Operand lower_get_bits(Call *call) {
  Program *p = call->program;
  const Field field = read_field(call, false);
  if (to_flag(call, call->args[3], "signed"))
    return finish_field(call, &field, extend_sign(p, &field));
  const ValueId lowered = binary(p, PRIMITIVE_SHIFT_RIGHT, field.x, field.pos);
  return finish_field(call, &field, both(p, lowered, low_ones(p, field.len)));
}

static Operand lower_set_bits(Call *call) {
  Program *p = call->program;
  const Field field = read_field(call, true);
  const ValueId mask = binary(p, PRIMITIVE_SHIFT_LEFT, low_ones(p, field.len), field.pos);
  const ValueId placed = both(p, binary(p, PRIMITIVE_SHIFT_LEFT, field.value, field.pos), mask);
  return finish_field(call, &field, either(p, both(p, field.x, complement(p, mask)), placed));
}

const Op bit_ops[] = {
    {"bitwise_and", "a, b", KINDS_EXACT, RULE_COMMON, PRIMITIVE_AND},
    {"bitwise_or", "a, b", KINDS_EXACT, RULE_COMMON, PRIMITIVE_OR},
    {"bitwise_xor", "a, b", KINDS_EXACT, RULE_COMMON, PRIMITIVE_XOR},
    {"invert", "x", KINDS_EXACT, .real = real_invert, .aliases = "bitwise_invert bitwise_not"},
    {"left_shift", "a, b", KINDS_EXACT, RULE_NUMBER, PRIMITIVE_SHIFT_LEFT, .lower = lower_shift,
     "bitwise_left_shift"},
    {"right_shift", "a, b", KINDS_EXACT, RULE_NUMBER, PRIMITIVE_SHIFT_RIGHT, .lower = lower_shift,
     "bitwise_right_shift"},
    {"bitwise_count", "x", KINDS_EXACT, RULE_NUMBER, .real = real_count},
    {"bitcast", "x, dtype", KINDS_REAL, .lower = lower_bitcast},
    {"get_bits", "x, pos, len, signed=False", KINDS_INTEGER, .lower = lower_get_bits},
    {"set_bits", "x, value, pos, len", KINDS_INTEGER, .lower = lower_set_bits},
    {},
};
