/* A stage is one fused pass: an iteration space, strided loads, straight-line instructions, and
 * stores or folds. Its intermediates never reach memory. This is all that a backend sees. */
#pragma once

#include "core/walk.h"
#include "graph/element.h"
#include "ops/loops.h"
#include "ops/program.h"

/* How a tensor's elements are reached. */
typedef struct Layout {
  const int64_t *strides; /* in bytes */
  const int64_t *tile;    /* of a streamed tensor, as in Source; may be null */
  bool streamed;          /* through a source or sink, a window at a time */
  int shared_buffer;      /* 0, or a number that a result and the inputs that it overwrites have in
                             common */
} Layout;

typedef enum ArrayRole { ARRAY_INPUT, ARRAY_RESULT, ARRAY_CONSTANT, ARRAY_TEMPORARY } ArrayRole;

/* A tensor in memory or in a file. */
typedef struct Array {
  ArrayRole role;
  int index; /* among the inputs, the results or the temporaries */
  const char *name;
  Dtype scalar;
  int parts; /* scalars in an element */
  const Shape *shape;
  Layout layout;
  const void *constant;
  bool is_mask; /* of that input, not its values */
} Array;

static inline int64_t array_element_size(const Array *array) {
  return (int64_t)dtype_size(array->scalar) * array->parts;
}

/* An affine map from a stage's space to a tensor's indices. Each of `rank` rows holds a start, and
 * then a step for each axis of the space. */
typedef struct Map {
  int rank, space_rank;
  int64_t cells[];
} Map;

static inline const int64_t *map_row(const Map *map, int axis) {
  return map->cells + (ptrdiff_t)axis * (1 + map->space_rank);
}

/* The record that a stage reads or writes at each point of its space: `run` neighbouring elements
 * along the array's last axis. Its scalars are its lanes. */
typedef struct Access {
  const Array *array; /* null for the index itself, which is `offset` and `strides` alone */
  const Map *map;     /* null for an `extract` */
  int run, lanes;
  int size;                          /* of a record, in bytes */
  int gather_axis;                   /* along which an instruction indexes the array, or NO_AXIS */
  int64_t offset, strides[MAX_RANK]; /* in the array's layout, by axis of the space */
} Access;

Access access_make(const Array *array, const Map *map, int run);

typedef enum InstructionKind {
  INSTRUCTION_CONSTANT,
  INSTRUCTION_LOAD,   /* a lane of `access` */
  INSTRUCTION_GATHER, /* the same, at the operand's index on the gather axis */
  INSTRUCTION_PRIMITIVE,
  INSTRUCTION_CAST,
  INSTRUCTION_BITCAST,
  INSTRUCTION_LOOK_UP, /* its operand, a byte, in `table`. Only a backend makes these, for itself */
  INSTRUCTION_CHECK    /* its first operand; the others only explain it */
} InstructionKind;

enum { NO_INSTRUCTION = -1 };

typedef struct Instruction {
  InstructionKind kind;
  Primitive primitive;
  Dtype dtype;
  int operands[MAX_OPERANDS], operand_count; /* earlier instructions */
  int access, lane; /* an OR of faults has a lane too: that of its second within a record */
  Scalar bits;
  const Site *site;
  const void *table; /* by byte. A gather whose operand is a byte has the indices here */
  bool carries_fault;
  bool needed; /* by a store or the fault flag, not just by an explanation */
} Instruction;

typedef enum StoreKind {
  STORE_ELEMENTS,
  STORE_FOLD,   /* one element for each chunk of the stage's folding */
  STORE_EXTRACT /* the elements where `mask` holds, in C order */
} StoreKind;

typedef struct Store {
  StoreKind kind;
  int access;
  int values[MAX_LANES]; /* an instruction for each lane */
  Primitive fold;
  bool decisive; /* see program_fold */
  int mask;      /* of an extract */
  int result;    /* whose length an extract sets */
  /* It may overwrite an input. Then no element is computed twice, and where more than this one
   * store could need the input afterwards, a window is written only once it is complete. */
  bool in_place, deferred;
} Store;

typedef struct Stage {
  Shape space;
  /* The shape that users know, and the way there: to express a reshape as strides, the space may
   * split its axes. */
  const Shape *shape;
  const Map *to_shape;

  Access *accesses; /* the loads, and then one for each store */
  Instruction *instructions;
  Store *stores;
  int access_count, load_count, instruction_count, store_count;
  int fault; /* the instruction that must be false everywhere, or NO_INSTRUCTION */

  int fold_axis;  /* or NO_AXIS */
  int fold_lanes; /* 0 if only integers are folded, whose order is free */
  int64_t fold_chunk;

  BackendSet backends; /* that all its nodes allow */
  const Element **nodes;
  int node_count;

  /* Only in a fold that is ready for a device: see stage_with_totals. */
  int first_total, total_count;
} Stage;

/* The stage with one more instruction for each fold, which stands for the total of a chunk: its
 * primitive, with the term for operands. Later instructions are an epilogue, which runs once for
 * each chunk, and a fold stores any of these. A stage with nothing to add comes back as it is. */
const Stage *stage_with_totals(Arena *arena, const Stage *stage);

/* The instructions that run at each point of the space, which come first. */
static inline int stage_point_instructions(const Stage *stage) {
  return stage->total_count ? stage->first_total : stage->instruction_count;
}

static inline bool instruction_computes(const Instruction *instruction) {
  return instruction->kind == INSTRUCTION_PRIMITIVE || instruction->kind == INSTRUCTION_CAST ||
         instruction->kind == INSTRUCTION_GATHER || instruction->kind == INSTRUCTION_LOOK_UP;
}

static inline bool instruction_is(const Instruction *instruction, Primitive primitive) {
  return instruction->kind == INSTRUCTION_PRIMITIVE && instruction->primitive == primitive;
}

/* The CPU leaves a huge angle, or the remainder of a huge quotient, to the maths library. */
static inline bool instruction_may_need_library(const Instruction *instruction) {
  return instruction_is(instruction, PRIMITIVE_SIN) || instruction_is(instruction, PRIMITIVE_COS) ||
         instruction_is(instruction, PRIMITIVE_FMOD);
}

static inline bool instruction_has_hasty_twin(const Instruction *instruction) {
  return instruction->kind == INSTRUCTION_PRIMITIVE &&
         primitive_has_hasty_twin(instruction->primitive);
}

/* The operands that a kernel computes; a check's others are left out. */
static inline int needed_operands(const Instruction *instruction) {
  return instruction->kind == INSTRUCTION_CHECK ? 1 : instruction->operand_count;
}

/* Null if the access is a load. */
static inline const Store *store_at(const Stage *stage, int access) {
  return access < stage->load_count ? nullptr : &stage->stores[access - stage->load_count];
}

static inline bool stage_extracts(const Stage *stage) {
  return stage->store_count && stage->stores[0].kind == STORE_EXTRACT;
}

/* Whether it reaches the same place from every point of the space. */
bool access_is_uniform(const Stage *stage, const Access *access);

/* Sets `needed` in every instruction. */
void stage_mark_needed(Stage *stage);

/* The arithmetic for one element, in additions of float32. */
double stage_cost(const Stage *stage);

bool stage_may_need_library(const Stage *stage);

/* Whether a store overwrites an input while the kernel is still at work. */
bool stage_overwrites_at_once(const Stage *stage);

/* Such a fault is explained after later stages have run, from what this one loaded. */
bool stage_stores_a_fault(const Stage *stage);
