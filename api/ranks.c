/* Joining the other ranks, and sharing a host with them. */
#include "api/call.h"
#include "backends/device/devices.h"
#include "cluster/launch.h"
#include "core/arithmetic.h"
#include "core/table.h"
#include "scheduler/limits.h"
#include "scheduler/topology.h"

static void take_own_share(Ranks *ranks) {
  Machine *own = &ranks->own;
  const int64_t quota = limits_read("/proc", "/sys/fs/cgroup").cpus;
  *own = *machine_get();
  own->threads = (int)clamp64(min64(own->cores / ranks->cpu_sharers, quota / ranks->count_on_host),
                              1, own->threads);
  own->free_bytes /= ranks->count_on_host;
  devices_share(ranks->number_on_host, ranks->count_on_host);
}

/* Ranks that split one graph must all cut it into the same windows. */
static void find_common_share(Ranks *ranks) {
  Machine *common = &ranks->common;
  *common = ranks->own;
  int64_t threads = common->threads;
  ranks->methods->take_least(ranks, &threads, 1);
  ranks->methods->take_least(ranks, &common->free_bytes, 1);
  ranks->methods->take_least(ranks, common->cache_bytes, COUNT_OF(common->cache_bytes));
  common->threads = (int)threads;
}

static bool join(const void *purpose, size_t size, Ranks **ranks, Error *error) {
  if (!launch_join(ranks, error)) return false;
  if (!*ranks) return true;
  take_own_share(*ranks);
  find_common_share(*ranks);
  if (ranks_all_have(*ranks, hash_bytes(purpose, size, 0))) return true;
  graphrun_ranks_leave(*ranks);
  *ranks = nullptr;
  return FAIL(error, GRAPHRUN_ERROR_USAGE,
              "the ranks were given different work; --no-mpi runs each on its own");
}

graphrun_status graphrun_ranks_join(const void *purpose, size_t size, graphrun_ranks **ranks,
                                    graphrun_error *error) {
  ApiCall call;
  return api_leave(&call, join(purpose, size, ranks, api_enter(&call, error)));
}

void graphrun_ranks_leave(graphrun_ranks *ranks) {
  if (ranks) ranks->methods->leave(ranks);
}

int graphrun_ranks_number(const graphrun_ranks *ranks) {
  return ranks ? ranks->number : 0;
}

graphrun_status graphrun_ranks_agree(const graphrun_ranks *ranks, graphrun_error *error) {
  ranks_agree(ranks, error->status == GRAPHRUN_OK, error);
  return error->status;
}
