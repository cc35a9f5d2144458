/* The elements of a DeviceArray. A loop drops a result and asks for its like again, and the
 * driver's pool takes a microsecond for that, so a few small blocks are kept here instead. */
#pragma once

#include "python/numpy_api.h"

typedef struct DeviceBlock {
  int device;
  size_t bytes;
  void *data;
} DeviceBlock;

/* Sets `data`, for work that is added to the stream from now on. */
bool device_block_allocate(DeviceBlock *block, void *stream);
/* For a block that only the default stream has touched. It does not wait. */
void device_block_recycle(DeviceBlock block);
/* Waits for the device. */
void device_block_free(DeviceBlock block);
