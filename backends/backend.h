/* The one interface between the scheduler and whatever computes. A backend turns a stage into a
 * kernel once; the kernel then runs on any window, from many threads at a time. */
#pragma once

#include "core/trace.h"
#include "graph/stage.h"

static inline bool access_stores(const Stage *stage, int access, StoreKind kind) {
  return access >= stage->load_count && store_at(stage, access)->kind == kind;
}

/* The thread that takes a window to a device. */
typedef struct Feeder {
  int number;                    /* among those of its backend */
  int stage;                     /* for the trace */
  uint64_t run;                  /* no two runs have the same */
  void *stream;                  /* the run's, if some operands are resident */
  struct DeviceMemory *resident; /* the run's temporaries on the device, or null */
  Trace *trace;
} Feeder;

/* One window of a stage, with every operand in memory. */
typedef struct Work {
  /* Its operands are the stage's accesses; in a stage that folds, one more follows, whose offset is
   * the position in the chunk. The access of a fold reaches the first lane of its running totals,
   * and that of an extract reaches room for the whole window.
   *
   * A device has whole chunks instead, and no position. The access of a fold reaches its results,
   * with the stride of a chunk on the folded axis. That of an extract, if it is resident, reaches
   * the end of the result so far, and has the result's stride for a gather stride. */
  Walk walk;
  char **bases;            /* by access: what its offset counts from */
  int64_t *gather_strides; /* by access */
  int fold_lanes;
  int64_t lane_stride; /* in totals, from one lane to the next */
  int64_t extracted;   /* set by the kernel */
  bool is_first;       /* this thread is, of those in the run */
  Feeder feeder;
} Work;

/* What the scheduler knows that a kernel can use. */
typedef struct Tuning {
  int64_t l1_bytes;
  const bool *beyond_cache; /* by access: it comes from main memory, or goes there unread */
  bool conflicting;         /* some operands lie in another order than the loops */
  graphrun_compile compile;
  double nanoseconds; /* that one run may take, summed over its threads */
  int threads;
  const Shape *window; /* the largest */
  const int *order;    /* of a walk's axes */

  /* For a device. */
  const struct Fleet *fleet;
  const bool *resident; /* by access: it lives on the device. Null outside the run's stream */
} Tuning;

typedef enum Outcome {
  OUTCOME_DONE,
  OUTCOME_FAULT, /* the stage's fault holds somewhere in the window; its stores hold anything */
  OUTCOME_FAILED
} Outcome;

/* A backend embeds this at the start of its own struct. */
typedef struct Kernel {
  /* `scratch` is the thread's own, 64-byte aligned; `fresh` if another kernel has used it since. */
  Outcome (*run)(struct Kernel *kernel, Work *work, void *scratch, bool fresh, Error *error);
  void (*release)(struct Kernel *kernel); /* what the arena does not own; may be null */
  size_t scratch_bytes;
} Kernel;

typedef struct Backend {
  /* Whether it can run here. `detail` gets what it runs on, or why it cannot. */
  bool (*probe)(Label *detail);
  /* The stage outlives the kernel. Fails through the arena. */
  Kernel *(*prepare)(Arena *arena, const Stage *stage, const Tuning *tuning);
} Backend;

const Backend *backend_get(BackendId id);
