/* An operation as users know it: its name, its type rule, and its expansion into primitives.
 *
 * Each group of ops is one file that ends in its table. Lowering calls `op_apply`, which binds the
 * arguments, converts them as the rule says, expands the op, and carries validity and faults
 * along, so that an expansion holds nothing but its formula. */
#pragma once

#include "ops/overflow.h"
#include "ops/values.h"

/* A complex value is two real ones. `im` is NO_VALUE in any other. */
typedef struct Parts {
  ValueId re, im;
} Parts;

/* Each of its values broadcasts to its shape. A 16-bit float is held as its bits. */
typedef struct Tensor {
  Dtype dtype;
  const Shape *shape;
  Parts parts;
  ValueId valid; /* VALUE_TRUE unless validity is in use */
  ValueId fault; /* VALUE_FALSE if nothing can go wrong */
} Tensor;

typedef enum OperandKind {
  OPERAND_NONE, /* also an argument that was left out */
  OPERAND_NUMBER,
  OPERAND_NODATA,
  OPERAND_TENSOR,
  OPERAND_SELECTION, /* the elements of `tensor` where `mask` holds */
  OPERAND_STRING,
  OPERAND_DTYPE,
  OPERAND_TUPLE,
  OPERAND_LIST,
  OPERAND_SLICE, /* three items */
  OPERAND_ELLIPSIS
} OperandKind;

/* The value of an expression. */
typedef struct Operand {
  OperandKind kind;
  union {
    Number number;
    struct {
      Tensor tensor;
      ValueId mask;
    };
    const char *text;
    Dtype dtype;
    struct {
      const struct Operand *items;
      int count;
    };
  };
} Operand;

/* The type to which an elementwise op converts its operands. */
typedef enum TypeRule {
  RULE_COMMON, /* NumPy's promotion */
  RULE_NUMBER, /* the same, but bool becomes int8 */
  RULE_FLOAT,  /* integers become the float that holds them, float32 at least */
  RULE_DIVIDE, /* integers become float64 */
  RULE_LOGICAL /* bool */
} TypeRule;

enum { MAX_PARAMETERS = 4 };

typedef struct Op Op;

typedef struct Call {
  Program *program;
  Overflow overflow;
  const Op *op;
  Operand args[MAX_PARAMETERS]; /* in the order of the op's parameters */
  int arg_count;
  unsigned given; /* a bit for each argument that the caller wrote */
  ValueId fault;  /* what the expansion has raised so far */
} Call;

struct Op {
  const char *name;
  const char *parameters; /* as in Python; those after a `*` are passed by keyword */
  Kind kinds;             /* that it takes */
  TypeRule rule;
  /* An elementwise op has a primitive or an expansion for reals, and one for complex numbers. */
  Primitive primitive;
  ValueId (*real)(Call *call, const ValueId *x);
  Parts (*complex)(Call *call, const Parts *z);
  /* Any other op does all its own work. */
  Operand (*lower)(Call *call);
  const char *aliases;
};

typedef struct OpGroup {
  const char *name;
  const Op *ops; /* up to one without a name */
} OpGroup;

/* Op number `index`, or null past the last. */
const Op *op_at(size_t index, const char **group);

/* Calls the op or cast of that name. `keywords` may be null, as may each one. Like everything in
 * this folder, it fails through the program's arena. */
Operand op_apply(Program *program, Overflow overflow, const char *name, const Operand *args,
                 const char *const *keywords, int count);
/* x[subscripts], for a tuple of subscripts. */
Operand op_subscript(Program *program, Operand x, Operand subscripts);

static inline Operand operand_of_tensor(Tensor tensor) {
  return (Operand){OPERAND_TENSOR, .tensor = tensor};
}

static inline Operand operand_of_number(Number number) {
  return (Operand){OPERAND_NUMBER, .number = number};
}

static inline bool operand_is_sequence(Operand operand) {
  return operand.kind == OPERAND_TUPLE || operand.kind == OPERAND_LIST;
}
