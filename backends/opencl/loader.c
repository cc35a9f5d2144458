#include "backends/opencl/loader.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

OpenCl cl;

static bool find(void *library, const char *name, void *function) {
  void *address = dlsym(library, name);
  memcpy(function, &address, sizeof address);
  return address != nullptr;
}

bool opencl_load(Label *absence) {
  void *library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
#define FIND(name) &&find(library, "cl" #name, &cl.name)
  if (library OPENCL_FUNCTIONS(FIND)) return true;
  snprintf(absence->text, sizeof absence->text, "no driver (%s)", dlerror());
  return false;
}

bool opencl_check(cl_int status, const char *action, Error *error) {
  if (status == CL_SUCCESS) return true;
  const bool no_room = status == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                       status == CL_OUT_OF_HOST_MEMORY || status == CL_INVALID_BUFFER_SIZE;
  return FAIL(error, no_room ? GRAPHRUN_ERROR_MEMORY : GRAPHRUN_ERROR_BACKEND,
              "%sOpenCL could not %s (error %d)", no_room ? "out of device memory: " : "", action,
              status);
}
