#include "ops/program.h"

#include <string.h>

#include "ops/loops.h"
#include "ops/narrowing.h"
#include "ops/ranges.h"
#include "ops/simplify.h"
#include "ops/truth.h"

/* Lowering turns one node into a few dozen values at most, but for `isin` and small reductions. */
enum { MAX_VALUES = 1 << 26 };

/* The one copy of these bytes, which must have no padding. */
static const void *intern(Program *program, const void *key, size_t size) {
  int *known = table_slot(program->arena, &program->known_details, key, size);
  if (*known < 0) {
    *known = program->detail_count;
    const void *copy = arena_copy(program->arena, key, size);
    *ARENA_PUSH(program->arena, program->details, program->detail_count) = copy;
  }
  return program->details[*known];
}

const void **program_note(Program *program, const void *object) {
  int *known = table_slot(program->arena, &program->known_notes, &object, sizeof object);
  if (*known < 0) {
    *known = program->detail_count;
    *ARENA_PUSH(program->arena, program->details, program->detail_count) = nullptr;
  }
  return &program->details[*known];
}

const Shape *program_shape(Program *program, const Shape *shape) {
  if (!shape_is_sane(shape))
    arena_fail(program->arena, GRAPHRUN_ERROR_GRAPH, "shape %s has over 2^58 elements",
               shape_label(shape).text);
  Shape key;
  memset(&key, 0, sizeof key);
  key.rank = shape->rank;
  memcpy(key.dims, shape->dims, (size_t)shape->rank * sizeof *key.dims);
  return intern(program, &key, sizeof key);
}

const Shape *program_broadcast(Program *program, const Shape *a, const Shape *b) {
  if (a == b || b->rank == 0) return a;
  if (a->rank == 0) return b;
  Shape both;
  if (!shape_broadcast(a, b, &both))
    arena_fail(program->arena, GRAPHRUN_ERROR_GRAPH, "shapes %s and %s do not broadcast",
               shape_label(a).text, shape_label(b).text);
  return program_shape(program, &both);
}

int value_sources(const Value *value, const ValueId **sources) {
  if (value->kind == VALUE_JOIN) {
    const Join *join = value->detail;
    *sources = join->pieces;
    return join->count;
  }
  int count = 0;
  while (count < MAX_OPERANDS && value->operands[count]) count++;
  *sources = value->operands;
  return count;
}

static bool holds_bools(const Program *program, const Value *value) {
  if (value->kind == VALUE_INPUT) return ((const Data *)value->detail)->is_bool;
  const ValueId *sources;
  const int count = value_sources(value, &sources);
  bool holds = value->kind >= VALUE_VIEW && value->kind <= VALUE_GATHER;
  for (int i = 0; holds && i < (value->kind == VALUE_JOIN ? count : 1); i++)
    holds = value_of(program, sources[i])->holds_bools;
  return holds;
}

static ValueId add_value(Program *program, Value value) {
  const bool computed = value.kind > VALUE_INDEX;
  value.backends = computed ? program->backends : UINT32_MAX;
  if (dtype_is(value.dtype, KINDS_EXACT)) {
    value.range = range_infer(program, &value);
    if (computed && value.kind != VALUE_CHECK && value.range.low == value.range.high)
      return program_constant(program, value.dtype,
                              scalar_from_number(number_integer(value.range.low), value.dtype));
  }
  int *known = table_slot(program->arena, &program->known_values, &value,
                          offsetof(Value, unused) + sizeof value.unused);
  if (*known >= 0) return *known;
  if (program->value_count == MAX_VALUES)
    arena_fail(program->arena, GRAPHRUN_ERROR_GRAPH, "the limit is %d primitive steps", MAX_VALUES);

  const ValueId *sources;
  value.node = computed ? program->node : nullptr;
  value.carries_fault = value.kind == VALUE_CHECK;
  for (int i = value_sources(&value, &sources); i--;)
    value.carries_fault |= value_of(program, sources[i])->carries_fault;
  value.holds_bools = holds_bools(program, &value);
  *known = program->value_count;
  *ARENA_PUSH(program->arena, program->values, program->value_count) = value;
  return program->value_count - 1;
}

void program_start(Program *program, Arena *arena) {
  *program = (Program){.arena = arena, .backends = UINT32_MAX};
  program->scalar = program_shape(program, &(Shape){});
  *ARENA_PUSH(arena, program->values, program->value_count) = (Value){.shape = program->scalar};
  program_constant(program, GRAPHRUN_BOOL, false);
  program_constant(program, GRAPHRUN_BOOL, true);
}

ValueId program_constant(Program *program, Dtype dtype, Scalar bits) {
  return add_value(program, (Value){bits, .shape = program->scalar, .dtype = dtype});
}

ValueId program_input(Program *program, const Data *data, int part, Dtype dtype,
                      const Shape *shape) {
  return add_value(program,
                   (Value){(Scalar)part, data, shape, .kind = VALUE_INPUT, .dtype = dtype});
}

ValueId program_index(Program *program, int64_t count) {
  return add_value(program, (Value){.shape = program_shape(program, &(Shape){1, {count}}),
                                    .kind = VALUE_INDEX,
                                    .dtype = GRAPHRUN_INT64});
}

/* Adds a value whose shape is that of its operands together, or folds it if they are constant. */
static ValueId add_elementwise(Program *program, Value value, Loop *loop) {
  Scalar constants[MAX_OPERANDS];
  bool constant = loop != nullptr;
  value.shape = program->scalar;
  for (int i = 0; i < MAX_OPERANDS; i++) {
    const Value *operand = value_of(program, value.operands[i]);
    value.shape = program_broadcast(program, value.shape, operand->shape);
    constants[i] = operand->bits;
    constant &= operand->kind == VALUE_CONSTANT;
  }
  if (!constant) return add_value(program, value);
  const Dtype from = dtype_of_value(program, value.operands[0]);
  return program_constant(program, value.dtype, loop_evaluate(loop, constants, from, value.dtype));
}

static bool all_constant(const Program *program, const ValueId *operands) {
  return is_constant(program, operands[0]) && is_constant(program, operands[1]) &&
         is_constant(program, operands[2]);
}

ValueId program_primitive(Program *program, Primitive primitive, ValueId a, ValueId b, ValueId c) {
  const Dtype from = dtype_of_value(program, a), result = primitive_table[primitive].result;
  Value value = {.operands = {a, b, c},
                 .kind = VALUE_PRIMITIVE,
                 .primitive = primitive,
                 .dtype = result ? result : from};
  const ValueId simpler = simplify_primitive(program, &value);
  if (simpler) return simpler;
  const bool folds = all_constant(program, value.operands);
  const ValueId narrower = folds ? NO_VALUE : narrow_primitive(program, &value);
  if (narrower) return narrower;
  return add_elementwise(program, value,
                         folds ? loops_baseline()->primitives[primitive][from] : nullptr);
}

ValueId program_cast(Program *program, ValueId x, Dtype dtype) {
  const Value *from = value_of(program, x);
  if (from->dtype == dtype) return x;
  if (dtype_is(from->dtype, KINDS_EXACT) && dtype_is(dtype, KINDS_INTEGER) &&
      dtype_size(from->dtype) == dtype_size(dtype))
    return program_bitcast(program, x, dtype);
  /* An integer cast that kept the value can be skipped. */
  if (from->kind == VALUE_CAST && dtype_is(from->dtype, KINDS_INTEGER) &&
      dtype_is(dtype_of_value(program, from->operands[0]), KINDS_EXACT) &&
      range_fits(range_of(program, from->operands[0]), from->dtype))
    return program_cast(program, from->operands[0], dtype);
  return add_elementwise(program, (Value){.operands = {x}, .kind = VALUE_CAST, .dtype = dtype},
                         is_constant(program, x) ? loops_baseline()->casts[from->dtype][dtype]
                                                 : nullptr);
}

ValueId program_bitcast(Program *program, ValueId x, Dtype dtype) {
  const Value *from = value_of(program, x);
  if (from->dtype == dtype) return x;
  if (from->kind == VALUE_CONSTANT) return program_constant(program, dtype, from->bits);
  if (from->kind == VALUE_BITCAST) return program_bitcast(program, from->operands[0], dtype);
  return add_elementwise(program, (Value){.operands = {x}, .kind = VALUE_BITCAST, .dtype = dtype},
                         nullptr);
}

ValueId program_check(Program *program, ValueId fault, Site site, ValueId a, ValueId b) {
  if (fault == VALUE_FALSE) return fault;
  site.node = program->node;
  return add_elementwise(program,
                         (Value){.detail = intern(program, &site, sizeof site),
                                 .operands = {fault, a, b},
                                 .kind = VALUE_CHECK,
                                 .dtype = GRAPHRUN_BOOL},
                         nullptr);
}

/* Restates a view of the shape `from` for a value that only broadcasts to it. */
static const ViewAxis *fit_view(Program *program, const Shape *actual, const Shape *from,
                                const ViewAxis *view, const Shape *to) {
  ViewAxis fitted[MAX_RANK];
  for (int axis = 0; axis < actual->rank; axis++) {
    fitted[axis] = actual->dims[axis] == 1 ? (ViewAxis){} : view[axis + from->rank - actual->rank];
    if (fitted[axis].step == 0 || to->dims[fitted[axis].axis] <= 1)
      fitted[axis] = (ViewAxis){fitted[axis].start, 0, 0};
  }
  return intern(program, fitted, (size_t)actual->rank * sizeof *fitted);
}

/* Whether a view does no more than broadcasting would. */
static bool only_broadcasts(const Shape *actual, const ViewAxis *view, const Shape *to) {
  const int lead = to->rank - actual->rank;
  for (int axis = 0; lead >= 0 && axis < actual->rank; axis++)
    if (actual->dims[axis] != 1 && (view[axis].step != 1 || view[axis].axis != axis + lead ||
                                    actual->dims[axis] != to->dims[axis + lead]))
      return false;
  return lead >= 0;
}

/* A value that only moves the elements of its first operand. */
static ValueId add_move(Program *program, Value move) {
  const ValueId bytes = bytes_behind(program, move.operands[0]);
  if (bytes) move.operands[0] = bytes;
  move.dtype = dtype_of_value(program, move.operands[0]);
  return bytes ? truth_of(program, add_value(program, move)) : add_value(program, move);
}

static ValueId add_view(Program *program, ValueId x, const ViewAxis *view, const Shape *to) {
  return add_move(program, (Value){0, view, to, {x}, VALUE_VIEW});
}

ValueId program_view(Program *program, ValueId x, const Shape *from, const ViewAxis *view,
                     const Shape *to) {
  const Shape *actual = value_of(program, x)->shape;
  view = fit_view(program, actual, from, view, to);
  if (only_broadcasts(actual, view, to)) return x;
  /* Along the axes that the view does not follow, the result still only broadcasts. */
  Shape varying = *to;
  for (int axis = 0; axis < to->rank; axis++) varying.dims[axis] = min64(to->dims[axis], 1);
  for (int axis = 0; axis < actual->rank; axis++)
    if (view[axis].step) varying.dims[view[axis].axis] = to->dims[view[axis].axis];
  return add_view(program, x, view, program_shape(program, &varying));
}

/* A value that has this very shape. */
static ValueId spread(Program *program, ValueId x, const Shape *shape) {
  const Shape *actual = value_of(program, x)->shape;
  if (actual == shape) return x;
  ViewAxis view[MAX_RANK];
  for (int axis = 0; axis < shape->rank; axis++) view[axis] = (ViewAxis){0, 1, axis};
  return add_view(program, x, fit_view(program, actual, shape, view, shape), shape);
}

/* A reshape that only adds and removes axes of size 1 is a view. */
static bool reshape_as_view(const Shape *from, const Shape *to, ViewAxis *view) {
  for (int axis = 0, next = 0; axis < from->rank; axis++) {
    view[axis] = (ViewAxis){};
    if (from->dims[axis] == 1) continue;
    while (next < to->rank && to->dims[next] == 1) next++;
    if (next == to->rank || to->dims[next] != from->dims[axis]) return false;
    view[axis] = (ViewAxis){0, 1, next++};
  }
  return true;
}

ValueId program_reshape(Program *program, ValueId x, const Shape *from, const Shape *to) {
  const Dtype dtype = dtype_of_value(program, x);
  ViewAxis view[MAX_RANK];
  if (value_of(program, x)->shape->rank == 0) return x;
  if (shape_count(to) == 0) return program_constant(program, dtype, 0);
  if (reshape_as_view(from, to, view)) return program_view(program, x, from, view, to);
  return add_move(program, (Value){0, nullptr, to, {spread(program, x, from)}, VALUE_RESHAPE});
}

ValueId program_gather(Program *program, ValueId x, const Shape *from, const ViewAxis *view,
                       int axis, ValueId index, const Shape *to) {
  const Shape *actual = value_of(program, x)->shape;
  const int actual_axis = axis - (from->rank - actual->rank);
  if (actual_axis < 0 || actual->dims[actual_axis] == 1)
    return program_view(program, x, from, view, to);
  return add_move(program, (Value){(Scalar)actual_axis,
                                   fit_view(program, actual, from, view, to),
                                   to,
                                   {x, index},
                                   VALUE_GATHER});
}

static const ValueId *bytes_of_pieces(Program *program, const Join *join) {
  ValueId *bytes = ARENA_NEW(program->arena, ValueId, join->count);
  for (int i = 0; i < join->count; i++)
    if (!(bytes[i] = bytes_behind(program, join->pieces[i]))) return nullptr;
  return bytes;
}

ValueId program_join(Program *program, Join join, const Shape *to) {
  bool uniform = is_constant(program, join.pieces[0]);
  for (int i = 1; i < join.count; i++) uniform &= join.pieces[i] == join.pieces[0];
  if (uniform || join.count == 1) return join.pieces[0];
  const ValueId *bytes = bytes_of_pieces(program, &join);
  if (bytes) return join.pieces = bytes, truth_of(program, program_join(program, join, to));
  return add_value(program,
                   (Value){0, arena_copy(program->arena, &join, sizeof join), to,
                           .kind = VALUE_JOIN, .dtype = dtype_of_value(program, join.pieces[0])});
}

ValueId program_fold(Program *program, Primitive primitive, ValueId x, Folding folding,
                     bool decisive) {
  Shape result = *folding.shape;
  result.dims[folding.axis] = divide_up(result.dims[folding.axis], folding.chunk);
  return add_value(program, (Value){decisive,
                                    intern(program, &folding, sizeof folding),
                                    program_shape(program, &result),
                                    {x},
                                    VALUE_FOLD,
                                    primitive,
                                    dtype_of_value(program, x)});
}

void program_require(Program *program, ValueId fault, const Shape *shape) {
  if (fault == VALUE_FALSE) return;
  *ARENA_PUSH(program->arena, program->requirements, program->requirement_count) =
      (Requirement){fault, shape};
}

ValueId program_bound(Program *program, ValueId x, Wide low, Wide high) {
  Interval *range = &program->values[x].range;
  if (low > range->low) range->low = low;
  if (high < range->high) range->high = high;
  return x;
}
