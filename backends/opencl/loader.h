/* The functions of the OpenCL ICD loader, found when they are first needed. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "core/error.h"
#include "core/shape.h"

/* clang-format off */
#define OPENCL_FUNCTIONS(X)                                                                        \
  X(GetPlatformIDs) X(GetDeviceIDs) X(GetDeviceInfo)                            \
  X(CreateContext) X(CreateCommandQueue) X(Finish)                                        \
  X(CreateProgramWithSource) X(CreateProgramWithBinary) X(BuildProgram) X(GetProgramInfo)          \
  X(GetProgramBuildInfo) X(ReleaseProgram)                                                         \
  X(CreateKernel) X(SetKernelArg) X(EnqueueNDRangeKernel) X(ReleaseKernel)                         \
  X(CreateBuffer) X(EnqueueMigrateMemObjects) X(EnqueueMapBuffer) X(EnqueueUnmapMemObject)         \
  X(EnqueueWriteBuffer) X(EnqueueReadBuffer) X(ReleaseMemObject)
/* clang-format on */

typedef struct OpenCl {
#define DECLARE(name) typeof(cl##name) *name;
  OPENCL_FUNCTIONS(DECLARE)
#undef DECLARE
} OpenCl;

extern OpenCl cl;

/* Fills in `cl`, or says why it cannot. */
bool opencl_load(Label *absence);

/* Turns a status into an error: "OpenCL could not `action`". */
bool opencl_check(cl_int status, const char *action, Error *error);
