/* What a stage will cost on the CPU. */
#pragma once

#include "graph/stage.h"
#include "scheduler/topology.h"

/* On one core. It only has to rank work by its order of magnitude. */
double estimate_nanoseconds(const Stage *stage);
/* The same for decoding and encoding the tiles of its files. */
double estimate_coding_nanoseconds(const Stage *stage);
/* How many of `threads` such work is worth. */
int estimate_threads(double nanoseconds, int threads);
/* By access: whether it comes from main memory, or goes there without being read. */
bool *estimate_beyond_cache(Arena *arena, const Stage *stage, const Machine *machine);
