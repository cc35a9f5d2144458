#include "backends/cuda/compiler.h"

#include <stdio.h>
#include <stdlib.h>

#include "backends/cuda/libraries.h"

/* Each op rounds as if it ran alone. Only the first differs from NVRTC's defaults. */
#define OPTIONS "--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true", "--std=c++17"

Label nvrtc_identity(int architecture) {
  static const char *const options[] = {OPTIONS};
  int major = 0, minor = 0;
  nvrtc.version(&major, &minor);
  Label label;
  int length = sprintf(label.text, "sm_%d, NVRTC %d.%d", architecture, major, minor);
  for (int i = 0; i < COUNT_OF(options); i++)
    length += sprintf(label.text + length, " %s", options[i]);
  return label;
}

int nvrtc_nearest_architecture(int architecture) {
  int known[256], count = 0, nearest = 0;
  if (nvrtc.architecture_count(&count) || count > COUNT_OF(known) || nvrtc.architectures(known))
    return 0;
  for (int i = 0; i < count; i++)
    if (known[i] <= architecture && known[i] > nearest) nearest = known[i];
  return nearest;
}

static bool take(void *program, const struct NvrtcProduct *product, Binary *binary, Error *error) {
  size_t size = 0;
  product->size(program, &size);
  char *data = allocate(size + 1, error);
  if (!data) return false;
  if (size && product->get(program, data) == 0) {
    *binary = (Binary){data, size};
    return true;
  }
  free(data);
  return FAIL(error, GRAPHRUN_ERROR_BACKEND, "NVRTC gave no code");
}

static bool quote_log(void *program, int result, Error *error) {
  Binary log = {};
  take(program, &nvrtc.log, &log, error);
  error_format(error, GRAPHRUN_ERROR_BACKEND, "NVRTC could not build a kernel (error %d): %s",
               result, log.data ? (char *)log.data : "it left no log");
  free(log.data);
  return false;
}

/* From 12.4 on it can leave out built-ins that no kernel uses, and so starts faster. */
static bool can_be_minimal(void) {
  int major = 0, minor = 0;
  nvrtc.version(&major, &minor);
  return 100 * major + minor >= 1204;
}

/* A driver refuses PTX from a newer compiler, so a cubin is better wherever one fits the device:
 * within its major architecture. */
bool nvrtc_build(const char *source, int architecture, Binary *binary, Error *error) {
  const int nearest = nvrtc_nearest_architecture(architecture);
  if (!nearest)
    return FAIL(error, GRAPHRUN_ERROR_BACKEND,
                "this NVRTC does not compile for sm_%d; use that of an earlier CUDA", architecture);
  const bool cubin = nearest / 10 == architecture / 10;
  char target[64];
  snprintf(target, sizeof target, "--gpu-architecture=%s_%d", cubin ? "sm" : "compute", nearest);
  const char *const options[] = {OPTIONS, target, "--disable-warnings", "--minimal"};

  void *program;
  if (nvrtc.create(&program, source, KERNEL_NAME ".cu", 0, nullptr, nullptr))
    return FAIL_NO_MEMORY(error);
  const int result = nvrtc.compile(program, COUNT_OF(options) - !can_be_minimal(), options);
  const bool built = result ? quote_log(program, result, error)
                            : take(program, cubin ? &nvrtc.cubin : &nvrtc.ptx, binary, error);
  nvrtc.destroy(&program);
  return built;
}
