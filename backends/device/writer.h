/* Writes a body: the loads, instructions and stores of a thread's batches. The kinds of kernel
 * are put around it by source.c, tiles.c, folds.c and extracts.c.
 *
 * In a kernel, W is the arguments, `i2` a coordinate, `r3[u]` the records of batch `u` of an
 * access, `j` an element of that batch, and `total3` the running totals of an instruction. */
#pragma once

#include "backends/device/form.h"

typedef struct Writer {
  Text text;
  const Form *form;
  const DeviceDialect *dialect;
  const char *unroll, *keep_rolled; /* what precedes such loops */

  /* The body in hand. */
  const Stage *stage;
  const Body *body;
  /* Statements that say where batch `u` starts: the coordinates, and in a map its number, `e`. They
   * may end in an `if (...)` that passes the batch over. */
  const char *whereabouts;
  /* The part of one coordinate that is a constant once loops are unrolled, or null. With that
   * apart, the compiler steps from address to address rather than multiplying for each. */
  const char *steps;
  int stepping_axis;
  int mask; /* an instruction that goes to `keep[u]`, or NO_INSTRUCTION */
} Writer;

#define WRITE(writer, ...) text_printf(&(writer)->text, __VA_ARGS__)
#define FORMAT(writer, ...) arena_printf((writer)->text.arena, __VA_ARGS__)

/* Opens a block that has the variable at 0, 1 ... */
void open_loop(Writer *writer, const char *variable, int count);
/* Statements that take a number apart, and leave what is over in `rest`. Each of `scales` is null,
 * or follows the steps along its axis, as "* 4" may. The last axis goes fastest, unless another is
 * named. */
const char *coordinates_of(Writer *writer, const char *number, const char *const *scales,
                           int fastest);
/* The same for the number of an element, which becomes `e`. */
const char *numbered(Writer *writer, const char *number);
/* In bytes, from the start of the access. */
const char *offset_of_batch(Writer *writer, int access);
/* A pointer to a type, `offset` bytes after the start of the access. */
const char *pointer_into(Writer *writer, int access, const char *type, const char *offset);

const char *scalar_type(const Writer *writer, int access);
/* An expression for a running total of that instruction, with one more term. */
const char *folded(Writer *writer, int number, const char *total, const char *term);
/* Whether each element of a batch has running totals of its own. */
bool batch_has_totals(const Writer *writer);

/* Those that are needed. */
void write_instructions(Writer *writer, int first, int end);
/* A body is these two in turn. It loads all before it stores any, so it may overwrite an input. */
void write_loads(Writer *writer);
void write_results(Writer *writer);

static inline void write_body(Writer *writer) {
  write_loads(writer);
  write_results(writer);
}
