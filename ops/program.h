/* The typed program: real scalar primitives over whole arrays, and the views, joins, gathers and
 * folds that connect them. It says what each value is; fusion decides what reaches memory.
 *
 * A value is numbered after its operands, and is made only once: asking again gives the same
 * number. Operands broadcast as in NumPy. Constants are folded, and every integer carries the
 * range that it can take, so that needless checks disappear as they are built. */
#pragma once

#include "core/table.h"
#include "ops/primitive.h"

typedef int ValueId;

/* Every program starts with these. */
enum { NO_VALUE, VALUE_FALSE, VALUE_TRUE };

typedef enum ValueKind {
  VALUE_CONSTANT,  /* `bits` */
  VALUE_INPUT,     /* `detail` is the Data; `bits` is 1 for the imaginary part */
  VALUE_INDEX,     /* 0, 1, 2 ... */
  VALUE_PRIMITIVE, /* `primitive` of the operands */
  VALUE_CAST,      /* C's conversion; of a float that does not fit the integer, any value */
  VALUE_BITCAST,
  VALUE_CHECK,   /* its first operand, named as a fault: `detail` is the Site, and the other
                    operands are for the message */
  VALUE_VIEW,    /* `detail` is the View */
  VALUE_RESHAPE, /* the same elements in C order */
  VALUE_JOIN,    /* `detail` is the Join */
  VALUE_GATHER,  /* a view of the first operand, whose axis `bits` is indexed by the second */
  VALUE_FOLD     /* `detail` is the Folding, by `primitive`; `bits` is 1 if it is decisive */
} ValueKind;

typedef struct Interval {
  Wide low, high;
} Interval;

typedef struct Value {
  /* What tells one value from another; it has no padding, so it serves as a key. */
  Scalar bits;
  const void *detail;
  const Shape *shape;
  ValueId operands[MAX_OPERANDS];
  ValueKind kind;
  Primitive primitive;
  Dtype dtype;
  uint32_t backends; /* where it may be computed */
  uint32_t unused;

  Interval range;   /* of a bool or an integer */
  const void *node; /* the first to ask for it */
  bool carries_fault;
  bool is_kept;     /* it must reach memory */
  bool holds_bools; /* see truth.h */
} Value;

/* An array that exists before the program runs. */
typedef struct Data {
  int input; /* its number, or -1 for a constant in `bytes` */
  const char *name;
  const void *bytes;
  int parts;    /* 2 if complex */
  bool is_mask; /* of that input, not its values */
  bool is_bool;
} Data;

/* For each axis of the operand: its index is start + step * (the result's index on `axis`). */
typedef struct ViewAxis {
  int64_t start, step, axis;
} ViewAxis;

/* The operands of a concatenation. Each piece broadcasts to its shape. */
typedef struct Join {
  int axis, count;
  const ValueId *pieces;
  const Shape *const *shapes;
} Join;

/* Reduces each run of `chunk` elements along one axis to one element. Element i of a run goes, in
 * order, to total i % lanes; then the upper half of the totals is folded into the lower, until one
 * is left. That fixes a float result whatever the layout, windows and threads. Integers may be
 * folded in any order. */
typedef struct Folding {
  const Shape *shape; /* to which the operand broadcasts */
  int64_t chunk;
  int axis, lanes;
} Folding;

typedef enum FaultKind {
  FAULT_OVERFLOW,
  FAULT_CAST,
  FAULT_DIVISION,
  FAULT_NEGATIVE_POWER,
  FAULT_TOTAL, /* an integer sum or product */
  FAULT_INDEX,
  FAULT_NODATA
} FaultKind;

typedef struct Site {
  const char *op;
  const void *node;
  FaultKind kind;
  Dtype dtype; /* that the result was to have */
} Site;

/* A fault that fails the run even if nothing uses the value. */
typedef struct Requirement {
  ValueId fault;
  const Shape *shape;
} Requirement;

typedef struct Program {
  Arena *arena;
  Value *values;
  int value_count;
  Requirement *requirements;
  int requirement_count;
  const Shape *scalar;

  /* New values belong to this node of the graph, and may run on these backends. */
  const void *node;
  uint32_t backends;

  Table known_values, known_details, known_notes;
  const void **details;
  int detail_count;
} Program;

void program_start(Program *program, Arena *arena);

/* Equal shapes are one object, so pointers to them may be compared. Fails if it is too large. */
const Shape *program_shape(Program *program, const Shape *shape);
/* Fails with a message that shows both. */
const Shape *program_broadcast(Program *program, const Shape *a, const Shape *b);

static inline const Value *value_of(const Program *program, ValueId id) {
  return &program->values[id];
}

static inline Dtype dtype_of_value(const Program *program, ValueId id) {
  return program->values[id].dtype;
}

static inline Interval range_of(const Program *program, ValueId id) {
  return program->values[id].range;
}

static inline bool is_constant(const Program *program, ValueId id) {
  return program->values[id].kind == VALUE_CONSTANT;
}

static inline Number constant_of(const Program *program, ValueId id) {
  return scalar_to_number(program->values[id].bits, program->values[id].dtype);
}

ValueId program_constant(Program *program, Dtype dtype, Scalar bits);
ValueId program_input(Program *program, const Data *data, int part, Dtype dtype,
                      const Shape *shape);
ValueId program_index(Program *program, int64_t count);
ValueId program_primitive(Program *program, Primitive primitive, ValueId a, ValueId b, ValueId c);
ValueId program_cast(Program *program, ValueId x, Dtype dtype);
ValueId program_bitcast(Program *program, ValueId x, Dtype dtype);
ValueId program_check(Program *program, ValueId fault, Site site, ValueId a, ValueId b);

/* In these, `x` broadcasts to the shape `from`, whose axes `view` describes. */
ValueId program_view(Program *program, ValueId x, const Shape *from, const ViewAxis *view,
                     const Shape *to);
ValueId program_reshape(Program *program, ValueId x, const Shape *from, const Shape *to);
/* `index` is an int64 within the axis, and broadcasts to `to`. */
ValueId program_gather(Program *program, ValueId x, const Shape *from, const ViewAxis *view,
                       int axis, ValueId index, const Shape *to);
/* Keeps the join's arrays. */
ValueId program_join(Program *program, Join join, const Shape *to);
/* A decisive fold is part of `any` or `all` over a whole tensor. Once one of its elements settles
 * that, the others may hold anything. */
ValueId program_fold(Program *program, Primitive primitive, ValueId x, Folding folding,
                     bool decisive);

void program_require(Program *program, ValueId fault, const Shape *shape);
/* Records what the caller knows of a value's range, and interval arithmetic cannot see. */
ValueId program_bound(Program *program, ValueId x, Wide low, Wide high);

/* Where an op keeps what it has worked out about an object, for its next use; null at first. The
 * place lasts until the program next grows. */
const void **program_note(Program *program, const void *object);

/* The values that this one is made from. */
int value_sources(const Value *value, const ValueId **sources);
