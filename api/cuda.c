/* Memory and streams on a CUDA device, for callers with no other way to reach them. */
#include "api/call.h"
#include "backends/device/channels.h"
#include "backends/device/devices.h"

static const Device *find_device(int number, Error *error) {
  const Devices devices = devices_of(BACKEND_CUDA);
  if (number >= 0 && number < devices.count) return &devices.at[number];
  if (devices.count)
    error_format(error, GRAPHRUN_ERROR_USAGE, "there is no CUDA device %d; the last is %d", number,
                 devices.count - 1);
  else
    error_format(error, GRAPHRUN_ERROR_BACKEND, "cuda: %s", devices.absence.text);
  return nullptr;
}

graphrun_status graphrun_cuda_allocate(int device, size_t bytes, void *stream, void **data,
                                       graphrun_error *error) {
  ApiCall call;
  error = api_enter(&call, error);
  const Device *found = find_device(device, error);
  const int64_t size = bytes > INT64_MAX ? INT64_MAX : (int64_t)bytes;
  *data = found ? device_borrow(found, stream, size, error) : nullptr;
  return api_leave(&call, *data != nullptr);
}

void graphrun_cuda_free(int device, void *data) {
  Error ignored;
  const Device *found = data ? find_device(device, &ignored) : nullptr;
  if (found) found->driver->release(found, data);
}

void graphrun_cuda_free_in_stream(int device, void *data, void *stream) {
  Error ignored;
  const Device *found = data ? find_device(device, &ignored) : nullptr;
  if (found) found->driver->give_back(found, stream, data);
}

graphrun_status graphrun_cuda_wait(int device, void *stream, graphrun_error *error) {
  ApiCall call;
  error = api_enter(&call, error);
  const Device *found = find_device(device, error);
  return api_leave(&call, found && found->driver->finish(found, stream, error));
}
