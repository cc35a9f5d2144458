/* Files, outside a run. */
#include "api/call.h"
#include "formats/output_file.h"
#include "formats/tensor_file.h"

graphrun_status graphrun_file_list(const char *path,
                                   void (*visit)(void *context, const graphrun_stored *tensor),
                                   void *context, graphrun_error *error) {
  ApiCall call;
  error = api_enter(&call, error);
  return api_leave(&call, tensor_file_list(path, visit, context, error));
}

graphrun_status graphrun_file_write(const char *path, const void *data, size_t size,
                                    graphrun_error *error) {
  ApiCall call;
  error = api_enter(&call, error);
  OutputFile *file = output_file_create(path, (int64_t)size, error);
  const bool written = file && output_file_write(file, 0, data, (int64_t)size, error) &&
                       output_file_finish(file, (int64_t)size, error) &&
                       output_file_commit(file, error);
  if (file) output_file_close(file);
  return api_leave(&call, written);
}
