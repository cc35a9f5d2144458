/* Streams. Work waits in one list, and is done only when something must wait for its stream. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cuda/libraries.h"
#include "tests/cuda/double.h"

enum { MOST_PARAMETER_BYTES = 4096, LAST_DEFAULT_STREAM = 2, NON_BLOCKING = 1 };

typedef struct Stream {
  const Context *context;
} Stream;

/* A launch if it has a kernel, a release if it has `freed`, and otherwise a copy. */
typedef struct Work {
  struct Work *next;
  const Context *context;
  const Stream *stream; /* null for the default one */
  const Emulation *kernel;
  unsigned blocks;
  char *pointers[2], *to;
  const char *from, *freed;
  size_t bytes;
  int64_t arguments[MOST_PARAMETER_BYTES / sizeof(int64_t)];
} Work;

static Work *pending;

bool has_pending_launch(const Emulation *kernel) {
  for (const Work *work = pending; work; work = work->next)
    if (work->kernel == kernel) return kernel != nullptr;
  return false;
}

/* An argument that is only an offset is missed here, and traps when the kernel runs. */
static bool reaches(const Work *work, uintptr_t start, size_t bytes) {
  for (size_t i = 0; work->kernel && i < work->kernel->argument_bytes / sizeof(int64_t); i++)
    if ((uintptr_t)work->arguments[i] - start < bytes) return true;
  return (uintptr_t)work->to - start < bytes || (uintptr_t)work->from - start < bytes ||
         (uintptr_t)work->pointers[0] - start < bytes ||
         (uintptr_t)work->pointers[1] - start < bytes;
}

bool has_pending_use(const void *start, size_t bytes) {
  for (const Work *work = pending; work; work = work->next)
    if (reaches(work, (uintptr_t)start, bytes)) return true;
  return false;
}

static const Stream *checked(const Stream *stream) {
  if ((uintptr_t)stream <= LAST_DEFAULT_STREAM) return nullptr;
  require(stream->context == current_context(), "the stream is another context's");
  return stream;
}

static Work *enqueue(const Stream *stream) {
  Work **link = &pending;
  while (*link) link = &(*link)->next;
  require((*link = malloc(sizeof **link)), "the host is out of memory");
  **link = (Work){nullptr, current_context(), checked(stream)};
  return *link;
}

static void drain(const Stream *stream, bool all_streams) {
  const Context *context = current_context();
  open_memory(context);
  for (Work **link = &pending, *work; (work = *link);) {
    if (work->context != context || (work->stream != stream && !all_streams)) {
      link = &work->next;
      continue;
    }
    if (work->kernel)
      run_grid(work->kernel, work->pointers, work->arguments, work->blocks);
    else if (work->freed)
      free_block(current_context(), work->freed);
    else
      memcpy(work->to, work->from, work->bytes);
    *link = work->next;
    free(work);
  }
  close_memory(context);
  cuda_double_counts.waits++;
}

EXPORT int cuStreamCreate(Stream **stream, unsigned flags) {
  ENTER();
  require(flags == NON_BLOCKING, "the double has only streams that ignore the default one");
  require((*stream = malloc(sizeof **stream)), "the host is out of memory");
  (*stream)->context = current_context();
  return 0;
}

/* Work that fails is over too, so these two drain before they report it. */
EXPORT int cuStreamSynchronize(const Stream *stream) {
  const bool fails = lock(__func__);
  drain(checked(stream), false);
  unlock(nullptr);
  return fails ? UNKNOWN_ERROR : 0;
}

EXPORT int cuCtxSynchronize(void) {
  const bool fails = lock(__func__);
  drain(nullptr, true);
  unlock(nullptr);
  return fails ? UNKNOWN_ERROR : 0;
}

/* With memory that is not pinned, a copy is over when its call returns. */
static int copy(char *to, const char *from, size_t bytes, const Stream *stream, bool uploads) {
  if (bytes == 0) return 0;
  require(is_on_device(current_context(), uploads ? to : from, bytes), "no such device memory");
  Work *work = enqueue(stream);
  work->to = to, work->from = from, work->bytes = bytes;
  cuda_double_counts.copied_bytes += (int64_t)bytes;
  if (!is_pinned(uploads ? from : to, bytes)) drain(work->stream, false);
  return 0;
}

EXPORT int cuMemcpyHtoDAsync_v2(char *to, const char *from, size_t bytes, const Stream *stream) {
  ENTER();
  return copy(to, from, bytes, stream, true);
}

EXPORT int cuMemcpyDtoHAsync_v2(char *to, const char *from, size_t bytes, const Stream *stream) {
  ENTER();
  return copy(to, from, bytes, stream, false);
}

EXPORT int cuMemFreeAsync(const char *address, const Stream *stream) {
  ENTER();
  require(is_on_device(current_context(), address, 0), "no such device memory");
  enqueue(stream)->freed = address;
  return 0;
}

EXPORT int cuLaunchKernel(const Module *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                          unsigned block_x, unsigned block_y, unsigned block_z,
                          unsigned shared_bytes, const Stream *stream, void **parameters,
                          void **extra) {
  ENTER();
  require(function->context == current_context(), "the function is another context's");
  require(grid_x >= 1 && grid_x <= INT_MAX && block_x >= 1 && block_x <= 1024, "beyond the limits");
  require(grid_y == 1 && grid_z == 1 && block_y == 1 && block_z == 1 && !shared_bytes && !extra,
          "the double runs only plain launches of one dimension");
  cuda_double_counts.launches++;
  const Emulation *kernel = function->kernel;
  if (!kernel) return 0;
  require(block_x == kernel->block_size, "the kernel was built for another block size");
  require(2 * sizeof(void *) + kernel->argument_bytes <= MOST_PARAMETER_BYTES,
          "too many parameters");
  Work *work = enqueue(stream);
  work->kernel = kernel, work->blocks = grid_x;
  for (int i = 0; i < 2; i++) work->pointers[i] = *(char **)parameters[i];
  memcpy(work->arguments, parameters[2], kernel->argument_bytes);
  return 0;
}

EXPORT int cuLaunchKernelEx(const CudaLaunch *launch, const Module *function, void **parameters,
                            void **extra) {
  require(launch->attribute_count == 1 && launch->attributes->name == CUDA_LAUNCH_MAY_START_EARLY,
          "the double knows only one attribute");
  require(function->context->architecture >= 90, "no kernel can start early before sm_90");
  return cuLaunchKernel(function, launch->grid[0], launch->grid[1], launch->grid[2],
                        launch->block[0], launch->block[1], launch->block[2], launch->shared_bytes,
                        launch->stream, parameters, extra);
}
