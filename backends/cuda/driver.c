/* The driver table, over the CUDA driver API.
 *
 * All work is done in a device's primary context, which the CUDA runtime uses too, so the caller's
 * memory and streams are valid in it. Each call pushes that context and pops it again: any thread
 * may call, and is left with the context that it had. */
#include "backends/device/driver.h"

#include <ctype.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "backends/cuda/bit_fields.h"
#include "backends/cuda/compiler.h"
#include "backends/cuda/libraries.h"
#include "backends/device/devices.h"

extern const char cuda_support_text[];

enum { GROUP_SIZE = 256, ARGUMENT_BYTES = 4096 };

typedef struct Card {
  int device, architecture;
  _Atomic(void *) context; /* NULL until it is needed; then kept for the life of the process */
} Card;

struct DeviceProgram {
  void *module, *function;
};

static const char *describe_result(int result) {
  const char *text = NULL;
  cuda.error_text(result, &text);
  return text ? text : "unknown error";
}

/* ---- Devices --------------------------------------------------------------------------------- */

static bool may_have_gpu(void) {
  return access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0; /* the latter: WSL */
}

static int describe_device(int ordinal, Card *card, Device *device) {
  int major, minor, result;
  size_t bytes;
  *device = (Device){.handle = card,
                     .capabilities = CAPABILITIES_ALL,
                     .argument_bytes = ARGUMENT_BYTES,
                     .group_size = GROUP_SIZE};
  if ((result = cuda.device_get(&card->device, ordinal)) ||
      (result = cuda.device_name(device->name, sizeof device->name, card->device)) ||
      (result = cuda.device_memory(&bytes, card->device)) ||
      (result = cuda.device_attribute(&major, CUDA_ATTRIBUTE_MAJOR, card->device)) ||
      (result = cuda.device_attribute(&minor, CUDA_ATTRIBUTE_MINOR, card->device)))
    return result;
  card->architecture = 10 * major + minor;
  device->memory_bytes = device->largest_buffer = (int64_t)bytes;
  snprintf(device->identity, sizeof device->identity, "%s",
           nvrtc_identity(card->architecture).text);
  if (cuda.device_pci_address(device->pci_address, sizeof device->pci_address, card->device))
    device->pci_address[0] = '\0';
  for (char *digit = device->pci_address; *digit; digit++) /* as sysfs spells it */
    *digit = (char)tolower((unsigned char)*digit);
  return 0;
}

static int explain_absence(int result, Label *absence) {
  if (result == 0 || result == CUDA_NO_DEVICE)
    *absence = (Label){"no device: the driver finds none (see CUDA_VISIBLE_DEVICES)"};
  else
    snprintf(absence->text, sizeof absence->text, "the driver does not start: %s (error %d)",
             describe_result(result), result);
  return 0;
}

static int discover(Device *devices, int room, Label *absence) {
  static Card cards[MOST_DEVICES];
  int count = 0, version = 0, result;
  if (!cuda_load(absence)) return 0;
  if ((result = cuda.init(0)) || (result = cuda.version(&version)) ||
      (result = cuda.device_count(&count)) || count == 0)
    return explain_absence(result, absence);
  if (!nvrtc_load(version, absence)) return 0;
  count = (int)min64(count, min64(room, COUNT_OF(cards)));
  for (int i = 0; i < count; i++)
    if ((result = describe_device(i, &cards[i], &devices[i])))
      return explain_absence(result, absence);
  return count;
}

/* ---- Contexts -------------------------------------------------------------------------------- */

/* `error` may be NULL. */
static bool check(const Device *device, int result, const char *task, Error *error) {
  if (result && error)
    error_format(
        error, result == CUDA_OUT_OF_MEMORY ? GRAPHRUN_ERROR_MEMORY : GRAPHRUN_ERROR_BACKEND,
        "%s could not %s: %s (CUDA error %d)", device->name, task, describe_result(result), result);
  return result == 0;
}

/* Two threads may both retain the context, which is harmless. */
static bool enter(const Device *device, Error *error) {
  Card *card = device->handle;
  void *context = atomic_load_explicit(&card->context, memory_order_acquire);
  if (!context) {
    if (!check(device, cuda.context_retain(&context, card->device), "start", error)) return false;
    atomic_store_explicit(&card->context, context, memory_order_release);
  }
  return check(device, cuda.context_push(context), "start", error);
}

/* Takes the result of what was done meanwhile. */
static bool leave(const Device *device, int result, const char *task, Error *error) {
  void *context;
  cuda.context_pop(&context);
  return check(device, result, task, error);
}

/* Before freeing anything: a run may have left kernels in the caller's stream that still use it. */
static bool enter_when_idle(const Device *device) {
  if (!enter(device, NULL)) return false;
  cuda.context_wait();
  return true;
}

/* ---- Programs -------------------------------------------------------------------------------- */

static int load_module(DeviceProgram *program, const void *image) {
  int result = cuda.module_load(&program->module, image);
  if (result == 0 &&
      (result = cuda.module_function(&program->function, program->module, KERNEL_NAME)))
    cuda.module_unload(program->module);
  return result;
}

static DeviceProgram *load(const Device *device, Binary binary, Error *error) {
  DeviceProgram *program = allocate(sizeof *program, error);
  if (program && enter(device, error) &&
      leave(device, load_module(program, binary.data), "load a kernel", error))
    return program;
  free(program);
  return NULL;
}

static DeviceProgram *build(const Device *device, const char *source, Binary *binary,
                            Error *error) {
  const Card *card = device->handle;
  Binary built;
  if (!nvrtc_build(source, card->architecture, &built, error)) return NULL;
  DeviceProgram *program = load(device, built, error);
  if (program)
    *binary = built;
  else
    free(built.data);
  return program;
}

static void unload(const Device *device, DeviceProgram *program) {
  if (enter_when_idle(device)) leave(device, cuda.module_unload(program->module), NULL, NULL);
  free(program);
}

/* ---- Memory ---------------------------------------------------------------------------------- */

static bool leave_allocation(const Device *device, int result, int64_t bytes, const char *kind,
                             Error *error) {
  char task[64];
  snprintf(task, sizeof task, "allocate %lld bytes of %s memory", (long long)bytes, kind);
  return leave(device, result, task, error);
}

static DeviceMemory *allocate_memory(const Device *device, int64_t bytes, Error *error) {
  uint64_t address;
  const bool done = enter(device, error) &&
                    leave_allocation(device, cuda.allocate(&address, (size_t)max64(bytes, 1)),
                                     bytes, "device", error);
  return done ? (DeviceMemory *)(uintptr_t)address : NULL;
}

static void release(const Device *device, DeviceMemory *memory) {
  if (enter_when_idle(device)) leave(device, cuda.release((uintptr_t)memory), NULL, NULL);
}

static bool allocate_staging(const Device *device, int64_t bytes, Staging *staging, Error *error) {
  void *at;
  const bool done =
      enter(device, error) &&
      leave_allocation(device, cuda.allocate_host(&at, (size_t)max64(bytes, 1), CUDA_HOST_PORTABLE),
                       bytes, "pinned host", error);
  if (done) *staging = (Staging){at};
  return done;
}

static void release_staging(const Device *device, Staging staging) {
  if (enter_when_idle(device)) leave(device, cuda.release_host(staging.at), NULL, NULL);
}

/* ---- Queues ---------------------------------------------------------------------------------- */

/* It neither waits for the default stream, nor holds it up. */
static DeviceQueue *open_queue(const Device *device, Error *error) {
  void *stream;
  const bool done =
      enter(device, error) && leave(device, cuda.stream_create(&stream, CUDA_STREAM_NON_BLOCKING),
                                    "create a stream", error);
  return done ? stream : NULL;
}

static uint64_t address_of(Transfer transfer) {
  return (uintptr_t)transfer.memory + (uint64_t)transfer.offset;
}

static bool upload(const Device *device, DeviceQueue *queue, Transfer transfer, Error *error) {
  return enter(device, error) &&
         leave(device,
               cuda.upload(address_of(transfer), transfer.host, (size_t)transfer.bytes, queue),
               "take data", error);
}

static bool download(const Device *device, DeviceQueue *queue, Transfer transfer, Error *error) {
  return enter(device, error) &&
         leave(device,
               cuda.download(transfer.host, address_of(transfer), (size_t)transfer.bytes, queue),
               "return data", error);
}

static bool launch(const Device *device, DeviceQueue *queue, Launch work, Error *error) {
  void *parameters[] = {&work.memory, (void *)work.arguments};
  return enter(device, error) && leave(device,
                                       cuda.launch(work.program->function, (unsigned)work.groups, 1,
                                                   1, GROUP_SIZE, 1, 1, 0, queue, parameters, NULL),
                                       "launch a kernel", error);
}

static bool finish(const Device *device, DeviceQueue *queue, Error *error) {
  return enter(device, error) && leave(device, cuda.stream_wait(queue), "finish its work", error);
}

static const DeviceDialect dialect = {
    .base = {cuda_support_text, "static __device__ __forceinline__"},
    .kernel = "extern \"C\" __global__ __launch_bounds__(GROUP_SIZE)",
    .global = "",
    .local = "",
    .shared = "__shared__",
    .group = "blockIdx.x",
    .thread = "threadIdx.x",
    .barrier = "__syncthreads()",
    .statement = emit_bit_field};

const Driver cuda_driver = {.dialect = &dialect,
                            .start_nanoseconds = 4e8, /* a guess */
                            .may_have_gpu = may_have_gpu,
                            .discover = discover,
                            .build = build,
                            .load = load,
                            .unload = unload,
                            .allocate = allocate_memory,
                            .release = release,
                            .allocate_staging = allocate_staging,
                            .release_staging = release_staging,
                            .open_queue = open_queue,
                            .upload = upload,
                            .launch = launch,
                            .download = download,
                            .finish = finish};
