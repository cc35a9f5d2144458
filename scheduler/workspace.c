#include "scheduler/workspace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "scheduler/run.h"

enum { HUGE_PAGE = 2 << 20 };

/* Fresh pages are zero, and each lands on the NUMA node of the worker that first writes it. */
static bool map_memory(Mapping *mapping, size_t bytes, Error *error) {
  if (bytes == 0) return true;
  if (bytes >= HUGE_PAGE / 2) bytes = (size_t)round_up((int64_t)bytes, HUGE_PAGE);
  void *at = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (at == MAP_FAILED)
    return FAIL(error, GRAPHRUN_ERROR_MEMORY, "out of memory for %zu bytes of working space",
                bytes);
  if (bytes >= HUGE_PAGE) madvise(at, bytes, MADV_HUGEPAGE);
  *mapping = (Mapping){at, bytes};
  return true;
}

/* The file has no name, so nothing is left however the process ends. */
static bool map_disk(Mapping *mapping, size_t bytes, Error *error) {
  const char *folder = getenv("TMPDIR");
  if (!folder || !*folder) folder = "/var/tmp";
  const int file = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
  int cause = file < 0 ? errno : posix_fallocate(file, 0, (off_t)bytes);
  void *at = cause ? MAP_FAILED : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (at == MAP_FAILED && !cause) cause = errno;
  if (file >= 0) close(file);
  if (cause)
    return FAIL(error, GRAPHRUN_ERROR_MEMORY,
                "%zu bytes of intermediates exceed the memory budget, and cannot go to %s "
                "(TMPDIR): %s",
                bytes, folder, strerror(cause));
  *mapping = (Mapping){at, bytes};
  return true;
}

/* Hands out the parts of one block; with no block yet, only adds up their sizes. */
typedef struct Carver {
  char *block;
  size_t used;
} Carver;

static void *carve(Carver *carver, size_t count, size_t size) {
  void *part = carver->block ? carver->block + carver->used : nullptr;
  carver->used += (size_t)round_up((int64_t)(count * size), WORKSPACE_ALIGNMENT);
  return part;
}

static void carve_worker(Carver *carver, const Schedule *schedule, Worker *worker) {
  const size_t width = (size_t)schedule->most_accesses + 1;
  worker->work.walk.offsets = carve(carver, width, sizeof(int64_t));
  worker->work.walk.strides =
      carve(carver, width * (size_t)max64(schedule->rank, 2), sizeof(int64_t));
  worker->work.bases = carve(carver, width, sizeof(char *));
  worker->work.gather_strides = carve(carver, width, sizeof(int64_t));
  worker->held = carve(carver, width, sizeof(Window));
  worker->memory = carve(carver, 1, schedule->worker_bytes);
}

static Workspace *carve_workspace(Carver *carver, const Schedule *schedule) {
  Workspace *workspace = carve(carver, 1, sizeof *workspace);
  PassState *passes = carve(carver, (size_t)schedule->pass_count, sizeof *passes);
  Worker *workers = carve(carver, (size_t)schedule->threads, sizeof *workers), counted;
  for (int i = 0; i < schedule->pass_count; i++) {
    const Pass *pass = &schedule->passes[i];
    Queue *queues = carve(carver, (size_t)pass->threads, sizeof *queues);
    void *finished = carve(carver, pass->leads ? (size_t)pass->tiling.tasks : 0, sizeof(int64_t));
    if (passes) passes[i].queues = queues, passes[i].finished = finished;
  }
  for (int i = 0; i < schedule->threads; i++)
    carve_worker(carver, schedule, workers ? &workers[i] : &counted);
  Run *posted = carve(carver, schedule->sprints, sizeof *posted);
  Endpoint *endpoints =
      carve(carver, schedule->sprints ? (size_t)schedule->endpoint_count : 0, sizeof *endpoints);
  for (int i = 0; workers && i < schedule->threads; i++) workers[i].work.is_first = i == 0;
  if (workspace) *workspace = (Workspace){.passes = passes, workers, posted, endpoints};
  return workspace;
}

static Workspace *workspace_create(const Schedule *schedule, Error *error) {
  Carver measure = {};
  carve_workspace(&measure, schedule);
  Mapping own = {};
  if (!map_memory(&own, measure.used, error) || !own.at) return nullptr;
  Workspace *workspace = carve_workspace(&(Carver){own.at}, schedule);
  workspace->own = own;
  if ((schedule->spills ? map_disk : map_memory)(&workspace->temporaries, schedule->temporary_bytes,
                                                 error))
    return workspace;
  workspace_free(workspace);
  return nullptr;
}

void workspace_shed_pages(const Workspace *workspace, Worker *worker, const Window *task) {
  enum { ELEMENTS_BETWEEN = 1 << 19 };
  if ((worker->unshed += window_count(task)) < ELEMENTS_BETWEEN) return;
  worker->unshed = 0;
  madvise(workspace->temporaries.at, workspace->temporaries.bytes, MADV_DONTNEED);
}

void workspace_free(Workspace *workspace) {
  if (!workspace) return;
  if (workspace->temporaries.at) munmap(workspace->temporaries.at, workspace->temporaries.bytes);
  munmap(workspace->own.at, workspace->own.bytes);
}

/* No lock is held, so a fork at any moment leaves the child a pool that works. */
Workspace *workspace_take(Schedule *schedule, Error *error) {
  for (int i = 0; i < IDLE_WORKSPACES; i++) {
    Workspace *idle = atomic_exchange_explicit(&schedule->idle[i], nullptr, memory_order_acquire);
    if (idle) return idle;
  }
  return workspace_create(schedule, error);
}

void workspace_return(Schedule *schedule, Workspace *workspace) {
  /* A file's pages would be shared with a forked child, and hold disk space meanwhile. */
  for (int i = 0; i < IDLE_WORKSPACES && workspace && !schedule->spills; i++)
    workspace = atomic_exchange_explicit(&schedule->idle[i], workspace, memory_order_acq_rel);
  workspace_free(workspace);
}
