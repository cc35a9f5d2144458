/* A stage made ready for the CPU, and the scratch memory in which one thread runs it. */
#pragma once

#include <stdatomic.h>

#include "backends/backend.h"
#include "backends/cpu/steps.h"

enum {
  STREAMED_STORES = 31, /* the most that compiled code streams itself */
  STREAM_ALIGNMENT = 16,
  TILE_ROWS = GROUP,
  FEWEST_TILE_ROWS = 16,
  FEWEST_TURNED_ROWS = 8,
  TURNED_BYTES = GROUP * GROUP * sizeof(Scalar)
};

/* What passes between the block driver and compiled code. */
enum {
  SIGNAL_STREAMS,   /* a bit for each store to stream, wherever it is aligned for that */
  SIGNAL_REDO,      /* the code met a value that only the interpreter can handle */
  SIGNAL_ODD_END,   /* elements in a row beyond its whole groups */
  SIGNAL_ALIGNS,    /* the second span of a row is to start on a cache line of the leading store */
  SIGNAL_MORE_ROWS, /* to run after the first */
  SIGNAL_MORE_SLICES, /* likewise, each of as many rows */
  SIGNAL_COUNT
};

typedef enum Role {
  ROLE_LOAD,
  ROLE_INDEX,
  ROLE_STORE,
  ROLE_OTHER /* no step takes it as a block: a gather's table, a fold's totals, an extract */
} Role;

/* How compiled code takes an operand to lie along a row. */
typedef enum Spacing {
  SPACING_DENSE,
  SPACING_COLUMN, /* one element serves the whole row */
  SPACING_EITHER  /* as its cursor's stride says */
} Spacing;

/* What the block driver needs to know of an access. */
typedef struct Port {
  Role role;
  int size;
  Spacing spacing;
  bool beyond_cache, constant;
  size_t tile; /* where in scratch a transposed tile of it goes, or 0 if it never needs one */
} Port;

static inline bool is_streamed_store(const Port *port) {
  return port->role == ROLE_STORE && port->beyond_cache;
}

/* What a block runs: the interpreter's steps, or the compiled tier's. */
typedef struct Tier {
  Step *steps;
  int step_count;
  int streamable;     /* a bit for each store that the last step can stream */
  int64_t block;      /* elements: a power of two, and whole groups */
  bool prefetches;    /* the driver does, between the steps */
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
  size_t turned;      /* room for short rows of a fold as columns, or 0 */
  int64_t long_block; /* for a single step; no block is longer, and slots have room for it */
  int64_t tile_cols;
  int *prefetched, prefetched_count; /* the loads from main memory */
  int64_t lookahead;                 /* of their prefetches, in elements */
  Tier interpreter;
  _Atomic(const Tier *) tier;
  Promotion *promotion; /* or null */
  bool stores_only_elements;
  bool may_repeat;    /* computing an element twice does no harm */
  bool may_only_move; /* see move_rectangle */
  bool may_only_fold; /* see fold_rectangle */
  bool streams;
  bool copies_from_memory; /* a load from beyond the cache is strided */
  bool nests;              /* see nest.h */
  bool nest_streams;       /* or else its stores go through the caches after all */
  bool folds_rows;         /* the folded axis runs along the rows of a typical window */
  int leading_store;       /* the access that a nest aligns */
  bool has_rows;           /* a typical window is more than one */
  int narrowest; /* the size of the elements that decide how many compiled code takes at a time */
  int span;      /* elements that compiled code takes at a time: a group, or less in a nest */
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

/* All are in bytes. */
typedef struct Hint {
  int64_t ahead; /* how far to prefetch */
  int64_t row_stride;
  int64_t slice_gap; /* from the last row of a slice to the first of the next */
} Hint;

/* The start of a thread's scratch; the slots follow. */
typedef struct Scratch {
  Cursor *cursors;
  Feed *feeds;          /* by operand of the walk */
  Plane *planes;        /* the same, while the feeds stand on a tile */
  int *direct, *moving; /* the accesses that are dense in memory, and other loads that vary */
  Hint *hints;          /* by access. They follow the cursors, where compiled code finds them */
} Scratch;

static inline bool has_avx512(const CpuKernel *kernel) {
  return kernel->loops->vector_bytes == AVX512_BYTES;
}

static inline int64_t cursor_table_bytes(const CpuKernel *kernel) {
  return kernel->steps.cursor_count * (int64_t)sizeof(Cursor) +
         kernel->stage->access_count * (int64_t)sizeof(Hint);
}

/* Where rows are short and far apart, what comes so many elements ahead is in a later row. */
static inline int64_t prefetch_distance(Plane plane, int64_t rows, int64_t width, int64_t band,
                                        int64_t ahead) {
  const bool jumps = rows > band && width <= 8 * ahead &&
                     abs64(plane.row_stride) > width * abs64(plane.col_stride) * 5 / 4;
  return jumps ? max64(divide_up(ahead, width), band) * plane.row_stride : ahead * plane.col_stride;
}

/* moves.c: does the whole rectangle and returns true, if the stage only moves its elements. */
bool move_rectangle(const CpuKernel *kernel, const Scratch *scratch, const Work *work, int64_t rows,
                    int64_t cols);

/* Likewise, if it only folds a load. */
bool fold_rectangle(const CpuKernel *kernel, const Scratch *scratch, const Work *work, int64_t rows,
                    int64_t cols);

/* slices.c: runs the steps over a window, but for its first columns. False at a fault. */
bool run_slices(const CpuKernel *kernel, Scratch *scratch, Work *work, int64_t first_col);

/* cutting.c: runs the steps over a rectangle of the feeds. False at a fault. */
bool run_rectangle(const CpuKernel *kernel, Scratch *scratch, Work *work, int64_t rows,
                   int64_t cols);
