#include "cluster/ranks.h"

#include <time.h>

#include "core/arithmetic.h"

bool ranks_agree(const Ranks *ranks, bool succeeded, Error *error) {
  if (!ranks) return succeeded;
  int64_t first = succeeded ? ranks->count : ranks->number;
  ranks->methods->meet(ranks);
  ranks->methods->take_least(ranks, &first, 1);
  if (first == ranks->count) return true;
  ranks->methods->broadcast(ranks, (int)first, error, sizeof *error);
  /* A fault is the data's, and would be the same on any rank. */
  if (first > 0 && error->status != GRAPHRUN_ERROR_FAULT && error->status != GRAPHRUN_CANCELLED)
    error_prefix(error, "rank %d", (int)first);
  return false;
}

bool ranks_all_have(const Ranks *ranks, uint64_t value) {
  int64_t least[] = {(int64_t)value, ~(int64_t)value};
  ranks->methods->take_least(ranks, least, COUNT_OF(least));
  return least[0] == ~least[1];
}

void ranks_pause(int tries) {
  enum { SPINS = 200, NANOSECONDS_PER_TRY = 10000, LONGEST = 1000000 };
  if (tries > SPINS)
    nanosleep(&(struct timespec){0, min64((int64_t)(tries - SPINS) * NANOSECONDS_PER_TRY, LONGEST)},
              nullptr);
}
