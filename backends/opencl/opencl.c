/* The OpenCL driver. Its handles are OpenCL's own, but for programs. */
#include <pthread.h>
#include <stdlib.h>

#include "backends/device/devices.h"
#include "backends/opencl/discovery.h"
#include "backends/opencl/loader.h"

static const char support_text[] = {
#embed "backends/opencl/support.inc"
    , 0};

/* ---- Contexts -------------------------------------------------------------------------------- */

typedef struct Context {
  cl_context context;
  cl_command_queue errands; /* for placing and mapping buffers */
} Context;

static Context contexts[BACKEND_COUNT * MOST_DEVICES];

/* Made on first use; null on failure. */
static const Context *context_of(const Device *device, Error *error) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  Context *own = &contexts[device_slot(device)];
  cl_device_id id = device->handle;
  cl_int status = CL_SUCCESS;
  pthread_mutex_lock(&lock);
  if (!own->context) own->context = cl.CreateContext(nullptr, 1, &id, nullptr, nullptr, &status);
  if (own->context && !own->errands)
    own->errands = cl.CreateCommandQueue(own->context, id, 0, &status);
  pthread_mutex_unlock(&lock);
  return opencl_check(status, "start the device", error) ? own : nullptr;
}

/* ---- Programs -------------------------------------------------------------------------------- */

struct DeviceProgram {
  cl_program program;
  cl_kernel kernel;
  pthread_mutex_t lock; /* a kernel's arguments are set, and then used */
};

static bool refuse_with_log(const Device *device, cl_program program, cl_int status, Error *error) {
  size_t size = 0;
  cl.GetProgramBuildInfo(program, device->handle, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
  char *log = calloc(size + 1, 1);
  if (log)
    cl.GetProgramBuildInfo(program, device->handle, CL_PROGRAM_BUILD_LOG, size, log, nullptr);
  error_format(error, GRAPHRUN_ERROR_BACKEND, "a kernel did not build for %s (error %d): %s",
               device->name, status, log ? log : "");
  free(log);
  return false;
}

static bool compile(const Device *device, cl_program program, Error *error) {
  const char *options = device->capabilities & CAPABILITY_EXACT_DIVISION
                            ? "-w -cl-fp32-correctly-rounded-divide-sqrt"
                            : "-w";
  const cl_int status = cl.BuildProgram(program, 0, nullptr, options, nullptr, nullptr);
  return status == CL_SUCCESS || refuse_with_log(device, program, status, error);
}

/* Takes over `program`, whose creation gave `status`. */
static DeviceProgram *complete(const Device *device, cl_program program, cl_int status,
                               Error *error) {
  if (!opencl_check(status, "read a kernel", error)) return nullptr;
  DeviceProgram *made = compile(device, program, error) ? allocate(sizeof *made, error) : nullptr;
  if (made) {
    *made = (DeviceProgram){program, cl.CreateKernel(program, KERNEL_NAME, &status),
                            PTHREAD_MUTEX_INITIALIZER};
    if (opencl_check(status, "find a kernel", error)) return made;
  }
  free(made);
  cl.ReleaseProgram(program);
  return nullptr;
}

static Binary binary_of(cl_program program) {
  Binary binary = {};
  cl.GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof binary.size, &binary.size, nullptr);
  if (binary.size && (binary.data = malloc(binary.size)) &&
      cl.GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary.data, &binary.data, nullptr) ==
          CL_SUCCESS)
    return binary;
  free(binary.data);
  return (Binary){};
}

static DeviceProgram *build(const Device *device, const char *source, Binary *binary,
                            Error *error) {
  const Context *own = context_of(device, error);
  if (!own) return nullptr;
  cl_int status;
  cl_program program = cl.CreateProgramWithSource(own->context, 1, &source, nullptr, &status);
  DeviceProgram *made = complete(device, program, status, error);
  if (made) *binary = binary_of(program);
  return made;
}

static DeviceProgram *load(const Device *device, Binary binary, Error *error) {
  const Context *own = context_of(device, error);
  if (!own) return nullptr;
  cl_device_id id = device->handle;
  const unsigned char *bytes = binary.data;
  cl_int status;
  cl_program program =
      cl.CreateProgramWithBinary(own->context, 1, &id, &binary.size, &bytes, nullptr, &status);
  return complete(device, program, status, error);
}

static void unload(const Device *, DeviceProgram *program) {
  cl.ReleaseKernel(program->kernel);
  cl.ReleaseProgram(program->program);
  free(program);
}

/* ---- Memory ---------------------------------------------------------------------------------- */

static cl_mem create_buffer(const Context *own, cl_mem_flags flags, int64_t bytes, Error *error) {
  cl_int status;
  cl_mem buffer = cl.CreateBuffer(own->context, flags, (size_t)bytes, nullptr, &status);
  return opencl_check(status, "allocate a buffer", error) ? buffer : nullptr;
}

/* A driver may find no room only when a buffer is first used, so it is placed at once. */
static DeviceMemory *allocate_memory(const Device *device, int64_t bytes, Error *error) {
  const Context *own = context_of(device, error);
  cl_mem buffer = own ? create_buffer(own, CL_MEM_READ_WRITE, bytes, error) : nullptr;
  if (!buffer) return nullptr;
  cl_int status = cl.EnqueueMigrateMemObjects(
      own->errands, 1, &buffer, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, nullptr, nullptr);
  if (status == CL_SUCCESS) status = cl.Finish(own->errands);
  if (opencl_check(status, "place a buffer", error)) return (DeviceMemory *)buffer;
  cl.ReleaseMemObject(buffer);
  return nullptr;
}

static void release_memory(const Device *, DeviceMemory *memory) {
  cl.ReleaseMemObject((cl_mem)memory);
}

static DeviceMemory *borrow(const Device *device, DeviceQueue *, int64_t bytes, Error *error) {
  return allocate_memory(device, bytes, error);
}

/* OpenCL keeps a buffer for the commands that still use it. */
static void give_back(const Device *device, DeviceQueue *, DeviceMemory *memory) {
  release_memory(device, memory);
}

/* A buffer on the host that stays mapped is OpenCL's way to pinned memory. */
static bool allocate_staging(const Device *device, int64_t bytes, Staging *staging, Error *error) {
  const Context *own = context_of(device, error);
  cl_mem buffer = own ? create_buffer(own, CL_MEM_ALLOC_HOST_PTR, bytes, error) : nullptr;
  if (!buffer) return false;
  cl_int status;
  char *at = cl.EnqueueMapBuffer(own->errands, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                 (size_t)bytes, 0, nullptr, nullptr, &status);
  if (!opencl_check(status, "map a buffer", error)) {
    cl.ReleaseMemObject(buffer);
    return false;
  }
  *staging = (Staging){at, buffer};
  return true;
}

static void release_staging(const Device *device, Staging staging) {
  cl_command_queue errands = contexts[device_slot(device)].errands;
  cl.EnqueueUnmapMemObject(errands, staging.handle, staging.at, 0, nullptr, nullptr);
  cl.Finish(errands);
  cl.ReleaseMemObject(staging.handle);
}

/* ---- Queues ---------------------------------------------------------------------------------- */

static DeviceQueue *open_queue(const Device *device, Error *error) {
  const Context *own = context_of(device, error);
  if (!own) return nullptr;
  cl_int status;
  cl_command_queue queue = cl.CreateCommandQueue(own->context, device->handle, 0, &status);
  return opencl_check(status, "open a queue", error) ? (DeviceQueue *)queue : nullptr;
}

static bool upload(const Device *, DeviceQueue *queue, Transfer transfer, Error *error) {
  return opencl_check(cl.EnqueueWriteBuffer((cl_command_queue)queue, (cl_mem)transfer.memory,
                                            CL_FALSE, (size_t)transfer.offset,
                                            (size_t)transfer.bytes, transfer.host, 0, nullptr,
                                            nullptr),
                      "upload", error);
}

static bool launch(const Device *device, DeviceQueue *queue, Launch launch, Error *error) {
  const size_t group = (size_t)device->group_size, threads = (size_t)launch.groups * group;
  cl_kernel kernel = launch.program->kernel;
  pthread_mutex_lock(&launch.program->lock);
  cl_int status = cl.SetKernelArg(kernel, 0, sizeof(cl_mem), &launch.block);
  if (status == CL_SUCCESS) status = cl.SetKernelArg(kernel, 1, sizeof(cl_mem), &launch.resident);
  if (status == CL_SUCCESS)
    status = cl.SetKernelArg(kernel, KERNEL_POINTERS,
                             (size_t)launch.argument_count * sizeof(int64_t), launch.arguments);
  if (status == CL_SUCCESS)
    status = cl.EnqueueNDRangeKernel((cl_command_queue)queue, kernel, 1, nullptr, &threads, &group,
                                     0, nullptr, nullptr);
  pthread_mutex_unlock(&launch.program->lock);
  return opencl_check(status, "launch a kernel", error);
}

static bool download(const Device *, DeviceQueue *queue, Transfer transfer, Error *error) {
  return opencl_check(cl.EnqueueReadBuffer((cl_command_queue)queue, (cl_mem)transfer.memory,
                                           CL_FALSE, (size_t)transfer.offset,
                                           (size_t)transfer.bytes, transfer.host, 0, nullptr,
                                           nullptr),
                      "download", error);
}

static bool finish(const Device *, DeviceQueue *queue, Error *error) {
  return opencl_check(cl.Finish((cl_command_queue)queue), "finish its work", error);
}

static const char kernel_start[] =
    "__kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))";

static const DeviceDialect dialect = {
    .base = {support_text, "static inline", "static __attribute__((noinline))"},
    .kernel = kernel_start,
    .roomy_kernel = kernel_start,
    .global = "__global"};

/* clang-format off */
const Driver opencl_driver = {
    .dialect = &dialect, .start_nanoseconds = 3.5e8, .best_worth = OPENCL_GPU_WORTH,
    .may_have_gpu = opencl_may_have_gpu, .discover = opencl_discover,
    .build = build, .load = load, .unload = unload,
    .allocate = allocate_memory, .release = release_memory, .borrow = borrow,
    .give_back = give_back, .allocate_staging = allocate_staging, .release_staging = release_staging,
    .open_queue = open_queue, .upload = upload, .launch = launch, .download = download,
    .finish = finish};
/* clang-format on */
