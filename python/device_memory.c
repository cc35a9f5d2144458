/* The driver may wait for the device, whose work may be waiting for another Python thread, so it is
 * called without the GIL. */
#include "python/device_memory.h"

#include "python/error.h"

enum { MOST_SPARES = 16, LARGEST_SPARE = 4 << 20 };

/* The oldest first. They may still be in use in the default stream, so only that may have them. */
static DeviceBlock spares[MOST_SPARES];
static int spare_count;

static DeviceBlock remove_spare(int at) {
  const DeviceBlock spare = spares[at];
  memmove(spares + at, spares + at + 1, (size_t)(--spare_count - at) * sizeof *spares);
  return spare;
}

static bool take_spare(DeviceBlock *block) {
  for (int at = spare_count; at--;)
    if (spares[at].device == block->device && spares[at].bytes == block->bytes) {
      *block = remove_spare(at);
      return true;
    }
  return false;
}

bool device_block_allocate(DeviceBlock *block, void *stream) {
  if (!stream && take_spare(block)) return true;
  graphrun_error error;
  PyThreadState *thread = PyEval_SaveThread();
  const graphrun_status status =
      graphrun_cuda_allocate(block->device, block->bytes, stream, &block->data, &error);
  PyEval_RestoreThread(thread);
  return succeeded(status, &error);
}

/* Gives the block that is left over, if any. */
static DeviceBlock keep_as_spare(DeviceBlock block) {
  if (!block.data || block.bytes > LARGEST_SPARE) return block;
  const DeviceBlock oldest = spare_count == MOST_SPARES ? remove_spare(0) : (DeviceBlock){};
  spares[spare_count++] = block;
  return oldest;
}

void device_block_recycle(DeviceBlock block) {
  const DeviceBlock unwanted = keep_as_spare(block);
  if (!unwanted.data) return;
  PyThreadState *thread = PyEval_SaveThread();
  graphrun_cuda_free_in_stream(unwanted.device, unwanted.data, nullptr);
  PyEval_RestoreThread(thread);
}

void device_block_free(DeviceBlock block) {
  PyThreadState *thread = PyEval_SaveThread();
  graphrun_cuda_free(block.device, block.data);
  PyEval_RestoreThread(thread);
}
