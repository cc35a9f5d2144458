/* The thin table that OpenCL and CUDA each fill in. All else about devices is written once, on top
 * of it.
 *
 * Any thread may call any function, and several may at once. Nothing is called in the child of a
 * fork if the parent called `discover`. A failure has the status GRAPHRUN_ERROR_MEMORY if memory
 * ran out, and otherwise GRAPHRUN_ERROR_BACKEND. */
#pragma once

#include "backends/emitter.h"

/* Every kernel is `void stage(global char *block, global char *resident, Arguments arguments)`,
 * where Arguments is a struct of int64_t. It runs in groups of GROUP_SIZE threads, which work
 * together in teams of TEAM_SIZE. Both macros precede the support. */
#define KERNEL_NAME "stage"
enum { KERNEL_POINTERS = 2, WARP_SIZE = 32 };

/* Beyond what the emitter asks for, the support defines:
 *
 *   Bytes8, Bytes16
 *       types of that size and alignment, which move in one access and may be in a union.
 *   BEGIN_KERNEL
 *       declares the int32_t `group` and `thread`, the latter within its group. It comes before
 *       any access to memory.
 *   uint32_t hidden(uint32_t x)
 *       `x`, in a way that NVIDIA's compilers cannot see through.
 *   MEMBER
 *       the thread's number within its team.
 *   PARTNERS(Type, x, bit)
 *       the `x` of the thread whose number differs in that bit.
 *   COUNT_BEFORE(keep, uint32_t *total)
 *       how many lower threads of the team have `keep`; `*total` gets how many do in all.
 *
 * Every thread of a team takes part in the last two. With warps, there are also:
 *
 *   uint32_t vote(Bool bit)            the bits of the whole warp, its first thread's lowest.
 *   uint32_t mirror_bytes(uint32_t)    reverses the bits of each byte.
 *   SHARED                             puts a variable in the memory that a group shares.
 *   void await_group(void)             a barrier for all the group's threads, and that memory.
 */
typedef struct DeviceDialect {
  Dialect base;
  const char *kernel; /* what precedes the kernel's `void` */
  /* The same for one that should keep its many loads in flight, rather than spare registers. */
  const char *roomy_kernel;
  const char *global; /* qualifies what a pointer into device memory points at */
  bool has_warps;     /* they are the teams. Otherwise a team is a whole group */
  /* May be null. Does what emit_statement does, if it knows a better way; false if it does not. */
  bool (*statement)(Text *text, const Stage *stage, int instruction);
} DeviceDialect;

/* What some devices lack. */
typedef enum Capability {
  CAPABILITY_FLOAT64 = 1,
  CAPABILITY_SUBNORMALS = 2,     /* in float32 */
  CAPABILITY_EXACT_DIVISION = 4, /* and square root, in float32 */
  CAPABILITIES_ALL = 7
} Capability;

/* The cores of a CPU that a device stands for, at arithmetic. */
typedef struct Worth {
  double cores, float64_cores;
} Worth;

typedef struct Driver Driver;

typedef struct Device {
  const Driver *driver;
  void *handle; /* the driver's own */
  char name[128];
  /* All that a binary depends on beside its source: model, compiler, flags. Only devices that agree
   * in this and their name share a stage's windows. */
  char identity[512];
  char pci_address[16]; /* "0000:3b:00.0", or empty */
  const char *flaw;     /* static words after its name, on why it cannot be used; or null */
  bool is_cpu;
  Capability capabilities;
  int64_t memory_bytes, largest_buffer;
  int argument_bytes; /* of a kernel, in all */
  int group_size;     /* a power of two, up to 256 */
  Worth worth;
  char track[32]; /* of its queues, in a trace */
} Device;

/* Handles. In CUDA, memory is its address on the device, and a queue is a stream, which may be the
 * caller's own, or null. */
typedef struct DeviceProgram DeviceProgram;
typedef struct DeviceMemory DeviceMemory;
typedef struct DeviceQueue DeviceQueue;

/* Host memory that is pinned, so that copies from and to it overlap other work. */
typedef struct Staging {
  char *at;
  void *handle;
  DeviceMemory *on_device; /* how kernels reach it; null if they cannot */
} Staging;

typedef struct Binary {
  void *data; /* to free */
  size_t size;
} Binary;

/* A copy between a part of device memory and staging. */
typedef struct Transfer {
  DeviceMemory *memory;
  int64_t offset, bytes;
  void *host;
} Transfer;

typedef struct Launch {
  DeviceProgram *program;
  DeviceMemory *block, *resident; /* either may be null */
  const int64_t *arguments;
  int argument_count;
  int64_t groups; /* from 1 to 2^31 - 1, each of the device's `group_size` */
} Launch;

struct Driver {
  const DeviceDialect *dialect;
  double start_nanoseconds; /* to load it, make a device ready, and end, roughly */
  Worth best_worth;         /* to hope for, before it is loaded */

  /* False if there is surely no GPU. It takes microseconds, and loads nothing. */
  bool (*may_have_gpu)(void);
  /* Loads the driver, once in a process, and describes up to `room` devices in its own order, but
   * for their `driver` and `track`. With none, `absence` says why. Contexts should wait until they
   * are used. */
  int (*discover)(Device *devices, int room, Label *absence);

  /* Compiles, and hands back a binary for the cache unless it leaves `binary` empty. A failure
   * quotes the compiler's log. */
  DeviceProgram *(*build)(const Device *device, const char *source, Binary *binary, Error *error);
  DeviceProgram *(*load)(const Device *device, Binary binary, Error *error);
  void (*unload)(const Device *device, DeviceProgram *program);

  /* Both kinds are aligned to 256 bytes. */
  DeviceMemory *(*allocate)(const Device *device, int64_t bytes, Error *error);
  void (*release)(const Device *device, DeviceMemory *memory);
  bool (*allocate_staging)(const Device *device, int64_t bytes, Staging *staging, Error *error);
  void (*release_staging)(const Device *device, Staging staging);

  /* Memory for the work that is added to a queue between the two calls. Neither need wait. */
  DeviceMemory *(*borrow)(const Device *device, DeviceQueue *queue, int64_t bytes, Error *error);
  void (*give_back)(const Device *device, DeviceQueue *queue, DeviceMemory *memory);

  /* A queue does its work in order, and lasts as long as the process. The three calls that add work
   * need not wait for it; `launch` has copied the arguments when it returns. */
  DeviceQueue *(*open_queue)(const Device *device, Error *error);
  bool (*upload)(const Device *device, DeviceQueue *queue, Transfer transfer, Error *error);
  bool (*launch)(const Device *device, DeviceQueue *queue, Launch launch, Error *error);
  /* Here alone, `host` may also be ordinary memory. */
  bool (*download)(const Device *device, DeviceQueue *queue, Transfer transfer, Error *error);
  bool (*finish)(const Device *device, DeviceQueue *queue, Error *error);
};

/* Each is defined only if its folder is built. */
extern const Driver opencl_driver, cuda_driver;
