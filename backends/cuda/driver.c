/* The driver table, over the CUDA driver API.
 *
 * All work is done in a device's primary context, which the CUDA runtime uses too, so the caller's
 * memory and streams are valid in it. Each call pushes that context and pops it again: any thread
 * may call, and is left with the context that it had. */
#include "backends/device/driver.h"

#include <ctype.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "backends/cuda/bit_fields.h"
#include "backends/cuda/compiler.h"
#include "backends/cuda/libraries.h"
#include "backends/device/devices.h"

static const char support_text[] = {
#embed "backends/cuda/support.inc"
    , 0};

enum { GROUP_SIZE = 256, ARGUMENT_BYTES = 4096, PARTS_KEPT_IN_POOL = 16 };

enum { FIRST_TO_START_EARLY = 90 };

constexpr double CORES_IN_A_PROCESSOR = 1.5; /* the least that an H100 was measured at */

typedef struct Card {
  int ordinal, device, architecture;
  bool starts_early; /* its kernels wait by themselves for those before them: see support.inc */
  _Atomic(void *) context; /* null until it is needed; then kept for the life of the process */
  void *pool; /* of borrowed memory; set before the context, and null if the device has no pools */
} Card;

struct DeviceProgram {
  void *module, *function;
};

static const char *describe_result(int result) {
  const char *text = nullptr;
  cuda.error_text(result, &text);
  return text ? text : "unknown error";
}

/* ---- Devices --------------------------------------------------------------------------------- */

static bool may_have_gpu(void) {
  return access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0; /* the latter: WSL */
}

static int describe_device(int ordinal, Card *card, Device *device) {
  int major, minor, processors, slowness, result;
  size_t bytes;
  card->ordinal = ordinal;
  *device = (Device){.handle = card,
                     .capabilities = CAPABILITIES_ALL,
                     .argument_bytes = ARGUMENT_BYTES,
                     .group_size = GROUP_SIZE};
  if ((result = cuda.device_get(&card->device, ordinal)) ||
      (result = cuda.device_name(device->name, sizeof device->name, card->device)) ||
      (result = cuda.device_memory(&bytes, card->device)) ||
      (result = cuda.device_attribute(&major, CUDA_ATTRIBUTE_MAJOR, card->device)) ||
      (result = cuda.device_attribute(&minor, CUDA_ATTRIBUTE_MINOR, card->device)) ||
      (result = cuda.device_attribute(&processors, CUDA_ATTRIBUTE_PROCESSORS, card->device)) ||
      (result = cuda.device_attribute(&slowness, CUDA_ATTRIBUTE_FLOAT64_SLOWNESS, card->device)))
    return result;
  const double cores = processors * CORES_IN_A_PROCESSOR;
  device->worth = (Worth){cores, cores * 2 / slowness}; /* a CPU's slowness is 2 */
  card->architecture = 10 * major + minor;
  const int target = nvrtc_nearest_architecture(card->architecture);
  card->starts_early = cuda.launch_with && target >= FIRST_TO_START_EARLY;
  if (!target) device->flaw = "is too old for this NVRTC; use that of an earlier CUDA";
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

/* `error` may be null. */
static bool check(const Device *device, int result, const char *task, Error *error) {
  if (result && error)
    error_format(
        error, result == CUDA_OUT_OF_MEMORY ? GRAPHRUN_ERROR_MEMORY : GRAPHRUN_ERROR_BACKEND,
        "%s could not %s: %s (CUDA error %d)", device->name, task, describe_result(result), result);
  return result == 0;
}

/* The device's default pool is the whole process's, so its settings are not ours to change. */
static void *create_pool(const Device *device) {
  const Card *card = device->handle;
  const CudaPoolProperties properties = {CUDA_POOL_PINNED, .location_type = CUDA_LOCATION_DEVICE,
                                         card->ordinal};
  uint64_t kept = (uint64_t)device->memory_bytes / PARTS_KEPT_IN_POOL;
  void *pool;
  if (cuda.pool_create(&pool, &properties)) return nullptr;
  cuda.pool_set(pool, CUDA_POOL_RELEASE_THRESHOLD, &kept);
  return pool;
}

static int start(const Device *device) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  Card *card = device->handle;
  void *context;
  int result = 0;
  pthread_mutex_lock(&lock);
  if (!card->context && !(result = cuda.context_retain(&context, card->device))) {
    card->pool = create_pool(device);
    card->context = context;
  }
  pthread_mutex_unlock(&lock);
  return result;
}

static bool enter(const Device *device, Error *error) {
  const Card *card = device->handle;
  const int result = card->context ? 0 : start(device);
  return check(device, result ? result : cuda.context_push(card->context), "start", error);
}

/* Takes the result of what was done meanwhile. */
static bool leave(const Device *device, int result, const char *task, Error *error) {
  void *context;
  cuda.context_pop(&context);
  return check(device, result, task, error);
}

/* Before freeing anything: a run may have left kernels in the caller's stream that still use it. */
static bool enter_when_idle(const Device *device) {
  if (!enter(device, nullptr)) return false;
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
  return nullptr;
}

static DeviceProgram *build(const Device *device, const char *source, Binary *binary,
                            Error *error) {
  const Card *card = device->handle;
  Binary built;
  if (!nvrtc_build(source, card->architecture, &built, error)) return nullptr;
  DeviceProgram *program = load(device, built, error);
  if (program)
    *binary = built;
  else
    free(built.data);
  return program;
}

static void unload(const Device *device, DeviceProgram *program) {
  if (enter_when_idle(device)) leave(device, cuda.module_unload(program->module), nullptr, nullptr);
  free(program);
}

/* ---- Memory ---------------------------------------------------------------------------------- */

static bool leave_allocation(const Device *device, int result, int64_t bytes, const char *kind,
                             Error *error) {
  char task[64] = "";
  if (result) snprintf(task, sizeof task, "allocate %lld bytes", (long long)bytes);
  if (leave(device, result, task, error)) return true;
  if (result == CUDA_OUT_OF_MEMORY) error_prefix(error, "out of %s memory", kind);
  return false;
}

static DeviceMemory *allocate_memory(const Device *device, int64_t bytes, Error *error) {
  uint64_t address;
  const bool done = enter(device, error) &&
                    leave_allocation(device, cuda.allocate(&address, (size_t)max64(bytes, 1)),
                                     bytes, "device", error);
  return done ? (DeviceMemory *)(uintptr_t)address : nullptr;
}

static void release(const Device *device, DeviceMemory *memory) {
  if (enter_when_idle(device)) leave(device, cuda.release((uintptr_t)memory), nullptr, nullptr);
}

/* This takes a microsecond, where an allocation and its release take seventy. */
static DeviceMemory *borrow(const Device *device, DeviceQueue *queue, int64_t bytes, Error *error) {
  const Card *card = device->handle;
  uint64_t address;
  if (!enter(device, error)) return nullptr;
  const size_t size = (size_t)max64(bytes, 1);
  const int result =
      card->pool ? cuda.borrow(&address, size, card->pool, queue) : cuda.allocate(&address, size);
  const bool done = leave_allocation(device, result, bytes, "device", error);
  return done ? (DeviceMemory *)(uintptr_t)address : nullptr;
}

static void give_back(const Device *device, DeviceQueue *queue, DeviceMemory *memory) {
  const Card *card = device->handle;
  if (!card->pool)
    release(device, memory);
  else if (enter(device, nullptr))
    leave(device, cuda.give_back((uintptr_t)memory, queue), nullptr, nullptr);
}

static bool allocate_staging(const Device *device, int64_t bytes, Staging *staging, Error *error) {
  void *at;
  const bool done =
      enter(device, error) &&
      leave_allocation(device, cuda.allocate_host(&at, (size_t)max64(bytes, 1), CUDA_HOST_PORTABLE),
                       bytes, "pinned host", error);
  if (done) *staging = (Staging){at, .on_device = at}; /* all addresses are unified */
  return done;
}

static void release_staging(const Device *device, Staging staging) {
  if (enter_when_idle(device)) leave(device, cuda.release_host(staging.at), nullptr, nullptr);
}

/* ---- Queues ---------------------------------------------------------------------------------- */

/* It neither waits for the default stream, nor holds it up. */
static DeviceQueue *open_queue(const Device *device, Error *error) {
  void *stream;
  const bool done =
      enter(device, error) && leave(device, cuda.stream_create(&stream, CUDA_STREAM_NON_BLOCKING),
                                    "create a stream", error);
  return done ? stream : nullptr;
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

static int add_launch(const Card *card, DeviceQueue *queue, Launch work) {
  static const CudaLaunchAttribute early = {CUDA_LAUNCH_MAY_START_EARLY, true};
  void *parameters[] = {&work.block, &work.resident, (void *)work.arguments};
  const unsigned groups = (unsigned)work.groups;
  if (!card->starts_early)
    return cuda.launch(work.program->function, groups, 1, 1, GROUP_SIZE, 1, 1, 0, queue, parameters,
                       nullptr);
  const CudaLaunch launch = {{groups, 1, 1}, {GROUP_SIZE, 1, 1}, 0, queue, &early, 1};
  return cuda.launch_with(&launch, work.program->function, parameters, nullptr);
}

static bool launch(const Device *device, DeviceQueue *queue, Launch work, Error *error) {
  return enter(device, error) &&
         leave(device, add_launch(device->handle, queue, work), "launch a kernel", error);
}

static bool finish(const Device *device, DeviceQueue *queue, Error *error) {
  return enter(device, error) && leave(device, cuda.stream_wait(queue), "finish its work", error);
}

static const DeviceDialect dialect = {
    .base = {support_text, "static __device__ __forceinline__", "static __device__ __noinline__"},
    .kernel = "extern \"C\" __global__ __launch_bounds__(GROUP_SIZE)",
    .roomy_kernel = "extern \"C\" __global__ __launch_bounds__(GROUP_SIZE, 2)",
    .global = "",
    .has_warps = true,
    .statement = emit_bit_field};

/* clang-format off */
const Driver cuda_driver = {
    .dialect = &dialect, .start_nanoseconds = 3.5e8, .best_worth = {200, 200},
    .may_have_gpu = may_have_gpu, .discover = discover,
    .build = build, .load = load, .unload = unload,
    .allocate = allocate_memory, .release = release, .borrow = borrow, .give_back = give_back,
    .allocate_staging = allocate_staging, .release_staging = release_staging,
    .open_queue = open_queue, .upload = upload, .launch = launch, .download = download,
    .finish = finish};
/* clang-format on */
