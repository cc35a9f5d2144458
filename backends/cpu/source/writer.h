/* The source of a segment, while the files of this folder write it. */
#pragma once

#include "backends/cpu/source/segment.h"

/* A loop over the span that had to end before the rest, for something that takes whole vectors. */
typedef struct EarlyLoop {
  Text body;
  const char *then;
} EarlyLoop;

typedef struct Writer {
  const CpuKernel *kernel;
  const Stage *stage;
  const Steps *steps;
  /* The parts of the function, in their order there. */
  Text before, each_row, each_span, before_word;
  Text body; /* of the loop over a span's elements */
  Text after_word, after, end_row, next_row, next_slice, finally;

  EarlyLoop *early;
  int early_count;
  bool paced; /* see set_pace */

  bool *defined, *kept; /* by instruction */
  int *
      homes; /* by instruction: the last loop to have its variable, from 1; 0 if it precedes them */
  bool *opened; /* by cursor */
  int *written; /* by cursor: the instruction that the segment leaves there, or NO_INSTRUCTION */

  int in_word;   /* how many elements the loop takes out of each 32-bit word; 1 if it takes no words
                  */
  Dtype doubted; /* the widest type in which the body calls a hasty function, if any */
  bool overwrites; /* the body stores where it loads, and so cannot run twice */
} Writer;

/* variables.c: the cursor's port, if it has that role and is beyond the cache; otherwise null. */
const Port *streamed_port(const Writer *w, int cursor, Role role);
/* `bN` is where the cursor's row begins, and `aN` where its span does. */
void open_cursor(Writer *w, int cursor);
/* Makes sure that the body can use an instruction's variable. */
void define_variable(Writer *w, int number);
/* Records that the body has declared it. */
void note_in_body(Writer *w, int instruction);
/* Stores must come after every load of the element, since a cursor may serve both. */
void write_lanes(Writer *w, int cursor, const int *values, int lanes);
/* These define a FROM_FLOAT16 and a ROUND_FLOAT16 by the CPU's own conversions. */
void write_widening(Writer *w, int value);
void write_rounding(Writer *w, int value);

/* watch.c: writes the call of a function that has a hasty twin. */
void write_watched_call(Writer *w, int number);

/* Has the code hand its work back at a fault, if it can. Then the fault need not be stored. */
bool report_fault(Writer *w, Segment segment);

/* The loops over a span's elements. They must be asked for once the body is complete. */
const char *span_loop(Writer *w);

/* folds.c */
void write_nested_fold(Writer *w, const Store *store);

/* words.c: 1 if the stage does not suit words. */
int elements_in_word(const CpuKernel *kernel);
void read_from_word(Writer *w, int instruction, int cursor);
/* False unless the instruction is a cast whose result goes into a word. */
bool narrow_for_word(Writer *w, int instruction);
void store_in_word(Writer *w, const char *target, int cursor, int value);
const char *loop_over_words(const Writer *w);
