/* Plans, and the cache of them that each graph keeps. The GIL guards both. */
#pragma once

#include "python/numpy_api.h"

typedef struct Plan {
  graphrun_plan *library;
  PyObject *params; /* the settings that it was made with */
  int users;        /* the cache and the calls in progress: it may be evicted in mid-run */
  bool is_small;    /* so few elements go in and out that releasing the GIL is not worth it */
  bool has_run;
} Plan;

enum { CACHED_PLANS = 32 };

typedef struct PlanCache {
  Plan *plans[CACHED_PLANS]; /* the most recently used first */
  int count;
} PlanCache;

typedef struct PlanRequest {
  const graphrun_graph *graph;
  const graphrun_tensor *inputs;
  size_t input_count;
  PyObject *options, *params; /* as options.h and settings.h make them */
  bool assume_unbound;
} PlanRequest;

/* These hand the caller a plan to release. Only plans for buffers may be cached: the type, shape
 * and tags of a file can change behind its name. */
Plan *plan_create(const PlanRequest *request);
Plan *plan_cached(PlanCache *cache, const PlanRequest *request);

void plan_release(Plan *plan);
void plan_cache_clear(PlanCache *cache);

static inline int64_t element_count(int rank, const int64_t *shape) {
  uint64_t count = 1; /* the extents beside a zero may overflow */
  for (int axis = 0; axis < rank; axis++) count *= (uint64_t)shape[axis];
  return (int64_t)count;
}
