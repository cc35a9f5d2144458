/* What every elementwise op shares: the type rules, and how validity and faults travel. */
#include <string.h>

#include "ops/expansion.h"

void refuse(const Call *call, const char *format, ...) {
  Arena *arena = call->program->arena;
  va_list arguments;
  va_start(arguments, format);
  error_vformat(arena->error, GRAPHRUN_ERROR_GRAPH, format, arguments);
  va_end(arguments);
  arena_escape(arena);
}

static const char *remedy_for_kind(const Op *op, Dtype dtype) {
  if (dtype == GRAPHRUN_BOOL) return "cast to an integer type, or use 'not', 'and', 'or' or '^'";
  if (dtype_is(dtype, KIND_COMPLEX)) return "take real(z), imag(z) or abs(z) first";
  if (strcmp(op->name, "bitwise_xor") == 0) return "'^' is exclusive or; a power is written '**'";
  return "it works on integers, so cast or bitcast first";
}

void require_kind(const Call *call, Dtype dtype) {
  if (!dtype_is(dtype, call->op->kinds))
    refuse(call, "%s does not take %s; %s", call->op->name, dtype_name(dtype),
           remedy_for_kind(call->op, dtype));
}

Operand apply_unary(const Call *call, const char *name, Operand x) {
  return op_apply(call->program, call->overflow, name, &x, nullptr, 1);
}

Operand apply_binary(const Call *call, const char *name, Operand a, Operand b) {
  return op_apply(call->program, call->overflow, name, (const Operand[]){a, b}, nullptr, 2);
}

void raise_fault(Call *call, FaultKind kind, Dtype dtype, ValueId condition, ValueId a, ValueId b) {
  Program *p = call->program;
  const Site site = {.op = call->op ? call->op->name : "", .kind = kind, .dtype = dtype};
  call->fault = either(p, call->fault, program_check(p, condition, site, a, b));
}

Tensor derive(Call *call, Dtype dtype, Parts parts, const Tensor *operands, int count) {
  Program *p = call->program;
  Tensor result = operands[0];
  for (const Tensor *next = operands + 1; next < operands + count; next++) {
    result.shape = program_broadcast(p, result.shape, next->shape);
    /* An invalid operand discards the other's fault, unless a fault is why it is invalid. */
    if (result.fault != VALUE_FALSE || next->fault != VALUE_FALSE)
      result.fault = either(p, both(p, result.fault, either(p, next->valid, next->fault)),
                            both(p, next->fault, result.valid));
    result.valid = both(p, result.valid, next->valid);
  }
  result.fault = either(p, result.fault, both(p, call->fault, result.valid));
  call->fault = VALUE_FALSE;
  result.dtype = dtype;
  result.parts = parts;
  return result;
}

/* Each tensor counts for itself: int16 with uint16 gives float32, though they promote to int32. */
static Dtype float_for_integers(const Call *call, Dtype common) {
  if (common == GRAPHRUN_INT64) return GRAPHRUN_FLOAT64;
  Dtype dtype = GRAPHRUN_NO_DTYPE;
  for (int i = 0; i < call->arg_count; i++)
    if (call->args[i].kind == OPERAND_TENSOR)
      dtype = dtype_promote(call->args[i].tensor.dtype, dtype ? dtype : GRAPHRUN_FLOAT32);
  return dtype ? dtype : GRAPHRUN_FLOAT64;
}

static Dtype operand_dtype(Call *call) {
  if (call->op->rule == RULE_LOGICAL) return GRAPHRUN_BOOL;
  const Dtype common = common_dtype(call, call->args, call->arg_count);
  require_kind(call, common);
  if (dtype_is(common, KINDS_INEXACT)) return common;
  switch (call->op->rule) {
  case RULE_NUMBER: return common == GRAPHRUN_BOOL ? GRAPHRUN_INT8 : common;
  case RULE_FLOAT: return float_for_integers(call, common);
  case RULE_DIVIDE: return GRAPHRUN_FLOAT64;
  default: return common;
  }
}

static Parts expand(Call *call, const Tensor *operands, Dtype dtype) {
  ValueId x[MAX_PARAMETERS] = {NO_VALUE};
  Parts z[MAX_PARAMETERS] = {{NO_VALUE}};
  for (int i = 0; i < call->arg_count; i++) {
    z[i] = operands[i].parts;
    x[i] = widen(call->program, z[i].re, dtype);
  }
  if (dtype_is(dtype, KIND_COMPLEX)) return call->op->complex(call, z);
  if (call->op->real) return (Parts){call->op->real(call, x)};
  return (Parts){binary(call->program, call->op->primitive, x[0], x[1])};
}

Operand lower_elementwise(Call *call) {
  Program *p = call->program;
  const Dtype dtype = operand_dtype(call);
  Tensor operands[MAX_PARAMETERS] = {{GRAPHRUN_NO_DTYPE, p->scalar}};
  const Shape *shape = p->scalar;
  for (int i = 0; i < call->arg_count; i++) {
    operands[i] = to_tensor_of(call, call->args[i], dtype);
    shape = program_broadcast(p, shape, operands[i].shape); /* fails in the user's terms */
  }
  Parts parts = expand(call, operands, dtype);
  Dtype result = dtype_of_value(p, parts.re);
  if (parts.im)
    result = dtype_of(KIND_COMPLEX, 2 * dtype_size(result));
  else if (dtype_is(result, KIND_FLOAT))
    result = dtype_part(dtype);
  parts.re = narrow(p, parts.re, result);
  return operand_of_tensor(derive(call, result, parts, operands, call->arg_count));
}
