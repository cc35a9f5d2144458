/* A test double of libcuda. It aborts on a call that a real driver would punish, perhaps only now
 * and then, and runs the kernels that the double of NVRTC builds.
 *
 * It is as awkward as CUDA allows: the host cannot touch device memory, and a stream does nothing
 * until something waits for it. It reads these variables:
 *
 *   CUDA_DOUBLE_DEVICES   their architectures: "80 90". One of 80 by default
 *   CUDA_DOUBLE_MEMORY    the bytes of each. 1 GiB by default
 *   CUDA_DOUBLE_VERSION   that of the driver. 13000 by default
 *   CUDA_DOUBLE_FAIL      a function, and which call of it fails if not all: "cuLaunchKernel 2"
 *
 * Tests may also read `cuda_double_counts`. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "tests/cuda/emulation.h"

#define EXPORT __attribute__((visibility("default")))

enum {
  OUT_OF_MEMORY = 2,
  NO_DEVICE = 100,
  INVALID_IMAGE = 200,
  NO_BINARY_FOR_GPU = 209,
  UNKNOWN_ERROR = 999
};

typedef struct Counts {
  int64_t allocations, modules; /* that are live */
  int64_t launches, copied_bytes, waits;
} Counts;

extern EXPORT Counts cuda_double_counts;

/* A device, and its primary context. */
typedef struct Context {
  int architecture;
  bool retained;
  size_t free_bytes;
} Context;

/* devices.c */
/* Starts every function: it holds the one lock until it returns, and fails if it is told to. */
#define ENTER()                                                                                    \
  __attribute__((cleanup(unlock))) const bool fails = lock(__func__);                              \
  if (fails) return UNKNOWN_ERROR
bool lock(const char *function);
void unlock(const bool *unused);
[[noreturn]] void complain(const char *rule);
Context *current_context(void);

static inline void require(bool condition, const char *rule) {
  if (!condition) complain(rule);
}

/* memory.c */
/* Device memory can be reached only in between. */
void open_memory(const Context *context);
void close_memory(const Context *context);
bool is_on_device(const Context *context, const void *start, size_t bytes);
bool is_pinned(const void *start, size_t bytes);
void free_block(Context *context, const char *start);

/* modules.c */
typedef struct Module {
  const Context *context;
  void *library; /* null for real GPU code, whose launches do nothing */
  const Emulation *kernel;
} Module;

/* threads.c */
void run_grid(const Emulation *kernel, char *const *pointers, const void *arguments,
              unsigned blocks);

/* streams.c */
bool has_pending_launch(const Emulation *kernel);
bool has_pending_use(const void *start, size_t bytes);
