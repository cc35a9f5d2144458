/* Splitting a schedule among ranks. Each takes a stretch of every pass's tasks, and a task is
 * always done whole, so no bit of a result depends on who does it.
 *
 * Every rank has all the arrays that are in memory. One that several write starts as zeros; before
 * it is read, the ranks merge their copies bit by bit. */
#pragma once

#include "scheduler/schedule.h"

static inline int64_t array_bytes(const Array *array) {
  return shape_count(array->shape) * array_element_size(array);
}

typedef struct ArrayList {
  const Array **arrays;
  int count;
} ArrayList;

/* What happens before one pass, or after the last. */
typedef struct Exchange {
  ArrayList merged, cleared;
} Exchange;

struct Split {
  const Ranks *ranks;
  Exchange *exchanges;
  uint64_t fingerprint; /* of all that the ranks must have planned alike */
};

/* Sets the passes' shares. Fails through the arena. */
const Split *split_plan(Arena *arena, Schedule *schedule, const Ranks *ranks, int temporary_count);
