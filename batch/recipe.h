/* A job's recipe is a hash of all that decides its results, apart from what its inputs hold.
 * Records keep it, so it is part of their format. */
#pragma once

#include "batch/job.h"

/* The part that all the jobs of a batch share. */
uint64_t recipe_seed(const Graph *graph, const graphrun_options *options);
uint64_t recipe_of(const Job *job);
uint64_t recipe_of_params(const Job *job);

/* Adds a text, or null, to a hash. */
uint64_t hash_text(uint64_t hash, const char *text);
