/* Window choice: the order of a stage's loops, and how its space is cut up among workers. */
#pragma once

#include "core/window.h"
#include "graph/stage.h"
#include "scheduler/topology.h"

/* A task is what one worker takes at a time: a window, or in a stage that folds, all the windows
 * along one chunk. */
typedef struct Tiling {
  int order[MAX_RANK];      /* of the loops in a window, outermost first */
  int task_order[MAX_RANK]; /* of the tasks, likewise */
  Shape window, task;
  int64_t grid[MAX_RANK]; /* tasks along each axis */
  int64_t tasks, windows;
  int fold_lanes;
  bool conflicting; /* some operand lies in another order than the loops */
} Tiling;

/* `buffer_bytes` bounds what one worker holds of streamed arrays, as far as their tiles allow. */
void tiling_choose(Tiling *tiling, const Stage *stage, const Machine *machine, int threads,
                   int64_t buffer_bytes);
/* A device takes windows of about `elements`, each a task, that hold whole chunks of a fold. */
void tiling_choose_for_device(Tiling *tiling, const Stage *stage, int64_t elements);
/* Makes each task one window of this shape. Tasks are numbered along `axes`, the last fastest. */
void tiling_impose(Tiling *tiling, const Stage *stage, const Shape *task, const int *axes,
                   int count);
void tiling_task(const Tiling *tiling, const Stage *stage, int64_t task, Window *box);

/* The part of its array that an access reaches from a window. */
void access_region(const Access *access, const Window *window, Window *region);
/* Whether the kernel sees an access through a buffer, a window at a time. */
bool access_is_buffered(const Stage *stage, int access);
/* What a worker holds for an access: its buffer, or a fold's totals. */
int64_t access_buffer_bytes(const Tiling *tiling, const Stage *stage, int number);
/* The bytes that an access reaches over the whole space, each counted once. */
int64_t access_footprint(const Stage *stage, const Access *access);
