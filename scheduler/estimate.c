#include "scheduler/estimate.h"

#include <string.h>

#include "scheduler/tiling.h"

constexpr double NANOSECONDS_PER_COST = 0.02;
constexpr double NANOSECONDS_PER_BYTE = 0.015;
constexpr double NANOSECONDS_PER_CODED_BYTE = 0.3;
constexpr double WEIGHT_OF_STORES = 0.75; /* they are quicker into a cache that they just outgrow */
constexpr double NANOSECONDS_PER_THREAD = 1800; /* less work than this does not repay waking one */

double estimate_nanoseconds(const Stage *stage) {
  double bytes = 0;
  for (int i = 0; i < stage->access_count; i++) bytes += stage->accesses[i].size;
  return (double)shape_count(&stage->space) *
         (stage_cost(stage) * NANOSECONDS_PER_COST + bytes * NANOSECONDS_PER_BYTE);
}

/* A tile costs as much however little of it is used. */
double estimate_coding_nanoseconds(const Stage *stage) {
  Window space, region;
  window_whole(&stage->space, &space);
  double total = 0;
  for (const Access *access = stage->accesses; access < stage->accesses + stage->access_count;
       access++) {
    const int64_t *tile = access->array && access->map ? access->array->layout.tile : nullptr;
    if (!tile) continue;
    access_region(access, &space, &region);
    double bytes = access->size;
    bool tiled = false;
    for (int axis = 0; axis < region.rank; axis++) {
      bytes *= (double)max64(range_count(region.axes[axis]), tile[axis]);
      tiled |= tile[axis] > 0;
    }
    if (tiled) total += bytes * NANOSECONDS_PER_CODED_BYTE;
  }
  return total;
}

int estimate_threads(double nanoseconds, int threads) {
  const double worthwhile = nanoseconds / NANOSECONDS_PER_THREAD;
  return worthwhile >= threads ? threads : (int)max64((int64_t)worthwhile, 1);
}

/* Whether another load runs a little ahead of this one, as in a stencil, and fills the cache for
 * it. */
static bool is_shadowed(const Stage *stage, int load, int64_t reach) {
  enum { MOST_LOADS = 64 };
  const Access *own = &stage->accesses[load];
  for (const Access *other = stage->accesses;
       other < stage->accesses + min64(stage->load_count, MOST_LOADS); other++)
    if (other->array == own->array && other->offset > own->offset &&
        other->offset - own->offset < reach &&
        memcmp(other->strides, own->strides, sizeof own->strides) == 0)
      return true;
  return false;
}

/* Streaming stores are worth a third once the data exceeds the cache, and cost double before. */
bool *estimate_beyond_cache(Arena *arena, const Stage *stage, const Machine *machine) {
  bool *beyond = ARENA_NEW(arena, bool, stage->access_count);
  double bytes = 0;
  for (int i = 0; i < stage->access_count; i++) {
    const Access *access = &stage->accesses[i];
    const Store *store = i < stage->load_count ? nullptr : &stage->stores[i - stage->load_count];
    const int64_t footprint = access_footprint(stage, access);
    if (!access->array || (store && store->kind != STORE_ELEMENTS)) continue;
    if (store || !is_shadowed(stage, i, machine->cache_bytes[1] / 4))
      bytes += (double)footprint * (store ? WEIGHT_OF_STORES : 1);
    beyond[i] = footprint == shape_count(&stage->space) * access->size &&
                !access_is_buffered(stage, i) && !(store && store->in_place);
  }
  for (int i = 0; i < stage->access_count; i++)
    beyond[i] &= bytes > (double)machine->cache_bytes[2];
  return beyond;
}
