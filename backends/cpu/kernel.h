/* A stage made ready for the CPU, and the scratch memory in which one thread runs it. */
#pragma once

#include <stdatomic.h>

#include "backends/backend.h"
#include "backends/cpu/steps.h"

enum {
  STREAMED_STORES = 31, /* the most that compiled code streams itself */
  STREAM_ALIGNMENT = 16
};

/* What passes between the block driver and compiled code. */
enum {
  SIGNAL_STREAMS,    /* a bit for each store to stream to its cursor, which is aligned for that */
  SIGNAL_REDO,       /* the code met a value that only the interpreter can handle */
  SIGNAL_ROW_GROUPS, /* unless 0, it is to add so many groups to each total at a fold's cursor */
  SIGNAL_MORE_ROWS,  /* to run after the first, each as many groups */
  SIGNAL_COUNT
};

typedef enum Role {
  ROLE_LOAD,
  ROLE_INDEX,
  ROLE_STORE,
  ROLE_OTHER /* no step takes it as a block: a gather's table, a fold's totals, an extract */
} Role;

/* What the block driver needs to know of an access. */
typedef struct Port {
  Role role;
  int size;
  bool beyond_cache, constant;
  size_t tile; /* where in scratch a transposed tile of it goes, or 0 if it never needs one */
} Port;

/* What a block runs: the interpreter's steps, or the compiled tier's. */
typedef struct Tier {
  Step *steps;
  int step_count;
  int streamable;     /* a bit for each store that the last step can stream */
  int64_t block;      /* elements: a power of two, and whole groups */
  bool prefetches;    /* the driver does, between the steps */
  bool folds;         /* the last step can */
  bool leaves_fault;  /* in its cursor, for the driver to look at */
  bool keeps_nothing; /* it is one step, which needs no slot */
} Tier;

typedef struct Promotion Promotion;

typedef struct CpuKernel {
  Kernel base;
  const Stage *stage;
  const Loops *loops;
  Steps steps;
  Port *ports;
  size_t *slots;      /* by cursor: where in scratch */
  size_t spare;       /* a slot for a mask, and one for the widest record */
  int64_t long_block; /* for a single step, which needs no slots of its own */
  int64_t tile_cols;
  int *prefetched, prefetched_count; /* the loads from main memory */
  int64_t lookahead;                 /* of their prefetches, in elements */
  Tier interpreter;
  _Atomic(const Tier *) tier;
  Promotion *promotion; /* or NULL */
  bool stores_only_elements;
  bool may_repeat;    /* computing an element twice does no harm */
  bool may_only_move; /* see move_rectangle */
  bool may_only_fold; /* see fold_rectangle */
  bool streams;
} CpuKernel;

/* What a slot holds of an operand. */
typedef struct Copy {
  const char *first;
  int64_t count;
  int64_t width, col; /* if it wraps: of the rectangle, and where it starts */
} Copy;

/* One operand of the slice in hand. */
typedef struct Feed {
  Plane plane;
  Copy held;
} Feed;

/* Both are in bytes. */
typedef struct Hint {
  int64_t ahead;   /* how far to prefetch */
  int64_t row_gap; /* from the end of a row to the start of the next */
} Hint;

/* The start of a thread's scratch; the slots follow. */
typedef struct Scratch {
  Cursor *cursors;
  Feed *feeds;          /* by operand of the walk */
  Plane *planes;        /* the same, while the feeds stand on a tile */
  int *direct, *moving; /* the accesses that are dense in memory, and other loads that vary */
  Hint *hints;          /* by access. They follow the cursors, where compiled code finds them */
} Scratch;

static inline int64_t cursor_table_bytes(const CpuKernel *kernel) {
  return kernel->steps.cursor_count * (int64_t)sizeof(Cursor) +
         kernel->stage->access_count * (int64_t)sizeof(Hint);
}

/* cpu.c: whether all its folds are float sums that compiled code can do. */
bool kernel_sums_floats(const CpuKernel *kernel);

/* moves.c: does the whole rectangle and returns true, if the stage only moves its elements. */
bool move_rectangle(const CpuKernel *kernel, const Scratch *scratch, const Work *work, int64_t rows,
                    int64_t cols);

/* Likewise, if it only folds the rows of a load into one. */
bool fold_rectangle(const CpuKernel *kernel, const Scratch *scratch, const Work *work, int64_t rows,
                    int64_t cols);

/* cutting.c: runs the steps over a rectangle of the feeds. False at a fault. */
bool run_rectangle(const CpuKernel *kernel, Scratch *scratch, Work *work, int64_t rows,
                   int64_t cols);
