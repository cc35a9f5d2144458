/* Devices and contexts, and what every call checks. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/cuda/double.h"

enum { MOST_DEVICES = 8, DEEPEST = 8, FIRST_HANDLE = 40 /* so that an ordinal is no handle */ };

Counts cuda_double_counts;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static const char *running;
static pid_t initialised_by;
static Context contexts[MOST_DEVICES];
static int device_count;
static size_t memory_bytes;
static thread_local Context *stack[DEEPEST];
static thread_local int depth;

void complain(const char *rule) {
  fprintf(stderr, "the double of libcuda, in %s: %s\n", running, rule);
  abort();
}

static const char *setting(const char *name, const char *otherwise) {
  const char *value = getenv(name);
  return value ? value : otherwise;
}

bool lock(const char *function) {
  static long calls;
  require(!initialised_by || initialised_by == getpid(), "CUDA is unusable after a fork");
  pthread_mutex_lock(&mutex);
  running = function;
  require(initialised_by || strcmp(function, "cuInit") == 0, "cuInit must come first");
  const char *failure = setting("CUDA_DOUBLE_FAIL", "");
  const size_t length = strlen(function);
  return strcmp(failure, function) == 0 ||
         (strncmp(failure, function, length) == 0 && failure[length] == ' ' &&
          ++calls == strtol(failure + length, nullptr, 10));
}

void unlock(const bool *) {
  pthread_mutex_unlock(&mutex);
}

EXPORT int cuInit(unsigned flags) {
  ENTER();
  require(flags == 0, "the flags must be 0");
  if (!initialised_by) {
    memory_bytes = strtoull(setting("CUDA_DOUBLE_MEMORY", "1073741824"), nullptr, 10);
    char *list = (char *)setting("CUDA_DOUBLE_DEVICES", "80");
    for (int architecture;
         device_count < MOST_DEVICES && (architecture = (int)strtol(list, &list, 10));)
      contexts[device_count++] = (Context){architecture, false, memory_bytes};
  }
  initialised_by = getpid();
  return device_count ? 0 : NO_DEVICE;
}

EXPORT int cuDriverGetVersion(int *version) {
  *version = (int)strtol(setting("CUDA_DOUBLE_VERSION", "13000"), nullptr, 10);
  return 0;
}

EXPORT int cuGetErrorString(int result, const char **text) {
  *text = result == OUT_OF_MEMORY ? "out of memory" : "the double failed";
  return 0;
}

static Context *context_of(int device) {
  require(device >= FIRST_HANDLE && device < FIRST_HANDLE + device_count, "no such device");
  return &contexts[device - FIRST_HANDLE];
}

EXPORT int cuDeviceGetCount(int *count) {
  ENTER();
  *count = device_count;
  return 0;
}

EXPORT int cuDeviceGet(int *device, int ordinal) {
  ENTER();
  context_of(*device = FIRST_HANDLE + ordinal);
  return 0;
}

EXPORT int cuDeviceGetName(char *name, int size, int device) {
  ENTER();
  snprintf(name, (size_t)size, "Double sm_%d", context_of(device)->architecture);
  return 0;
}

EXPORT int cuDeviceGetPCIBusId(char *address, int size, int device) {
  ENTER();
  snprintf(address, (size_t)size, "0000:A%d:00.0", (int)(context_of(device) - contexts));
  return 0;
}

EXPORT int cuDeviceTotalMem_v2(size_t *bytes, int device) {
  ENTER();
  context_of(device);
  *bytes = memory_bytes;
  return 0;
}

EXPORT int cuDeviceGetAttribute(int *value, int attribute, int device) {
  enum { PROCESSORS = 16, MAJOR = 75, MINOR = 76, FLOAT64_SLOWNESS = 87 };
  ENTER();
  const int architecture = context_of(device)->architecture;
  switch (attribute) {
  case PROCESSORS: *value = 100; return 0;
  case MAJOR: *value = architecture / 10; return 0;
  case MINOR: *value = architecture % 10; return 0;
  case FLOAT64_SLOWNESS: *value = 2; return 0;
  default: complain("the double knows no such attribute");
  }
}

EXPORT int cuDevicePrimaryCtxRetain(Context **context, int device) {
  ENTER();
  *context = context_of(device);
  (*context)->retained = true;
  return 0;
}

Context *current_context(void) {
  require(depth > 0, "this thread has no current context");
  return stack[depth - 1];
}

EXPORT int cuCtxGetCurrent(Context **context) {
  *context = depth ? stack[depth - 1] : nullptr;
  return 0;
}

EXPORT int cuCtxPushCurrent_v2(Context *context) {
  ENTER();
  require(context >= contexts && context < contexts + device_count && context->retained,
          "no such context");
  require(depth < DEEPEST, "contexts are pushed and not popped");
  stack[depth++] = context;
  return 0;
}

EXPORT int cuCtxPopCurrent_v2(Context **context) {
  ENTER();
  *context = current_context();
  depth--;
  return 0;
}

/* A real NVRTC asks the driver for its private tables, each of which starts with its size. */
EXPORT int cuGetExportTable(const void **table, const void *) {
  static const size_t empty[1];
  *table = empty;
  return 0;
}
