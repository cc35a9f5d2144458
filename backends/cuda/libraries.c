#include "backends/cuda/libraries.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/arithmetic.h"
#include "core/library.h"

CudaApi cuda;
NvrtcApi nvrtc;

/* The plain names of those with a suffix are older functions, with 32-bit sizes. */
static const Symbol cuda_symbols[] = {{"cuInit", &cuda.init},
                                      {"cuDriverGetVersion", &cuda.version},
                                      {"cuGetErrorString", &cuda.error_text},
                                      {"cuDeviceGetCount", &cuda.device_count},
                                      {"cuDeviceGet", &cuda.device_get},
                                      {"cuDeviceGetName", &cuda.device_name},
                                      {"cuDeviceGetPCIBusId", &cuda.device_pci_address},
                                      {"cuDeviceTotalMem_v2", &cuda.device_memory},
                                      {"cuDeviceGetAttribute", &cuda.device_attribute},
                                      {"cuDevicePrimaryCtxRetain", &cuda.context_retain},
                                      {"cuCtxPushCurrent_v2", &cuda.context_push},
                                      {"cuCtxPopCurrent_v2", &cuda.context_pop},
                                      {"cuCtxSynchronize", &cuda.context_wait},
                                      {"cuModuleLoadData", &cuda.module_load},
                                      {"cuModuleGetFunction", &cuda.module_function},
                                      {"cuModuleUnload", &cuda.module_unload},
                                      {"cuMemAlloc_v2", &cuda.allocate},
                                      {"cuMemFree_v2", &cuda.release},
                                      {"cuMemHostAlloc", &cuda.allocate_host},
                                      {"cuMemFreeHost", &cuda.release_host},
                                      {"cuMemPoolCreate", &cuda.pool_create},
                                      {"cuMemPoolSetAttribute", &cuda.pool_set},
                                      {"cuMemAllocFromPoolAsync", &cuda.borrow},
                                      {"cuMemFreeAsync", &cuda.give_back},
                                      {"cuStreamCreate", &cuda.stream_create},
                                      {"cuStreamSynchronize", &cuda.stream_wait},
                                      {"cuMemcpyHtoDAsync_v2", &cuda.upload},
                                      {"cuMemcpyDtoHAsync_v2", &cuda.download},
                                      {"cuLaunchKernel", &cuda.launch},
                                      {}};

static const Symbol newer_symbols[] = {{"cuLaunchKernelEx", &cuda.launch_with}, {}};

static const Symbol nvrtc_symbols[] = {{"nvrtcVersion", &nvrtc.version},
                                       {"nvrtcGetNumSupportedArchs", &nvrtc.architecture_count},
                                       {"nvrtcGetSupportedArchs", &nvrtc.architectures},
                                       {"nvrtcCreateProgram", &nvrtc.create},
                                       {"nvrtcCompileProgram", &nvrtc.compile},
                                       {"nvrtcDestroyProgram", &nvrtc.destroy},
                                       {"nvrtcGetCUBINSize", &nvrtc.cubin.size},
                                       {"nvrtcGetCUBIN", &nvrtc.cubin.get},
                                       {"nvrtcGetPTXSize", &nvrtc.ptx.size},
                                       {"nvrtcGetPTX", &nvrtc.ptx.get},
                                       {"nvrtcGetProgramLogSize", &nvrtc.log.size},
                                       {"nvrtcGetProgramLog", &nvrtc.log.get},
                                       {}};

bool cuda_load(Label *absence) {
  void *library = dlopen("libcuda.so.1", RTLD_LAZY);
  if (!library) snprintf(absence->text, sizeof absence->text, "no driver: %s", dlerror());
  if (library) library_bind(library, newer_symbols, &(Label){});
  return library && library_bind(library, cuda_symbols, absence);
}

/* A null folder leaves the search to the loader, which also knows what is loaded already. */
static void *open_library(const char *folder, const char *name, int major, int minor) {
  char path[PATH_MAX];
  const char *below = folder ? "/lib64/" : "";
  snprintf(path, sizeof path, minor < 0 ? "%s%s%s.so.%d" : "%s%s%s.so.%d.%d", folder ? folder : "",
           below, name, major, minor);
  return dlopen(path, RTLD_LAZY);
}

/* NVRTC asks for its companion by bare name, which works only if that is loaded or on the path. */
static void load_builtins(const char *folder) {
  int major = 0, minor = 0;
  nvrtc.version(&major, &minor);
  open_library(folder, "libnvrtc-builtins", major, minor);
}

/* A driver runs the code of its own major version and earlier ones. All of 11 is named 11.2. */
bool nvrtc_load(int driver_version, Label *absence) {
  enum { OLDEST = 11 };
  const char *const folders[] = {nullptr, secure_getenv("CUDA_HOME"), "/usr/local/cuda"};
  const int newest = driver_version / 1000;
  for (int major = newest; major >= OLDEST; major--)
    for (int i = 0; i < COUNT_OF(folders); i++) {
      if (i > 0 && !folders[i]) continue;
      void *library = open_library(folders[i], "libnvrtc", major, major == OLDEST ? 2 : -1);
      if (!library) continue;
      if (!library_bind(library, nvrtc_symbols, absence)) return false;
      load_builtins(folders[i]);
      return true;
    }
  snprintf(absence->text, sizeof absence->text,
           "no NVRTC: the driver is for CUDA %d, and no libnvrtc.so.%d or earlier is on the "
           "library path or in $CUDA_HOME/lib64",
           newest, newest);
  return false;
}
