/* The parts of the CUDA driver API and of NVRTC that are used, declared here so that building needs
 * no toolkit. Each function returns 0 on success. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "core/shape.h"

enum { CUDA_OUT_OF_MEMORY = 2, CUDA_NO_DEVICE = 100 };
enum {
  CUDA_ATTRIBUTE_PROCESSORS = 16,
  CUDA_ATTRIBUTE_MAJOR = 75,
  CUDA_ATTRIBUTE_MINOR = 76,
  CUDA_ATTRIBUTE_FLOAT64_SLOWNESS = 87
};
enum { CUDA_STREAM_NON_BLOCKING = 1, CUDA_HOST_PORTABLE = 1 };

enum { CUDA_POOL_PINNED = 1, CUDA_LOCATION_DEVICE = 1, CUDA_POOL_RELEASE_THRESHOLD = 4 };

typedef struct CudaPoolProperties {
  int allocation_type, handle_types, location_type, ordinal;
  uint64_t zeros[9];
} CudaPoolProperties;

enum { CUDA_LAUNCH_MAY_START_EARLY = 6 };

typedef struct CudaLaunchAttribute {
  int64_t name, value, zeros[7];
} CudaLaunchAttribute;

typedef struct CudaLaunch {
  unsigned grid[3], block[3], shared_bytes;
  void *stream;
  const CudaLaunchAttribute *attributes;
  unsigned attribute_count;
} CudaLaunch;

typedef struct CudaApi {
  int (*init)(unsigned flags);
  int (*version)(int *version);
  int (*error_text)(int result, const char **text);

  int (*device_count)(int *count);
  int (*device_get)(int *device, int ordinal);
  int (*device_name)(char *name, int size, int device);
  int (*device_pci_address)(char *address, int size, int device);
  int (*device_memory)(size_t *bytes, int device);
  int (*device_attribute)(int *value, int attribute, int device);

  int (*context_retain)(void **context, int device);
  int (*context_push)(void *context);
  int (*context_pop)(void **context);
  int (*context_wait)(void);

  int (*module_load)(void **module, const void *image);
  int (*module_function)(void **function, void *module, const char *name);
  int (*module_unload)(void *module);

  int (*allocate)(uint64_t *address, size_t bytes);
  int (*release)(uint64_t address);
  int (*allocate_host)(void **memory, size_t bytes, unsigned flags);
  int (*release_host)(void *memory);

  int (*pool_create)(void **pool, const CudaPoolProperties *properties);
  int (*pool_set)(void *pool, int attribute, void *value);
  int (*borrow)(uint64_t *address, size_t bytes, void *pool, void *stream);
  int (*give_back)(uint64_t address, void *stream);

  int (*stream_create)(void **stream, unsigned flags);
  int (*stream_wait)(void *stream);
  int (*upload)(uint64_t to, const void *from, size_t bytes, void *stream);
  int (*download)(void *to, uint64_t from, size_t bytes, void *stream);
  int (*launch)(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream,
                void **parameters, void **extra);
  /* Null before CUDA 11.8. */
  int (*launch_with)(const CudaLaunch *launch, void *function, void **parameters, void **extra);
} CudaApi;

typedef struct NvrtcApi {
  int (*version)(int *major, int *minor);
  int (*architecture_count)(int *count);
  int (*architectures)(int *architectures);
  int (*create)(void **program, const char *source, const char *name, int header_count,
                const char *const *headers, const char *const *header_names);
  int (*compile)(void *program, int option_count, const char *const *options);
  int (*destroy)(void **program);
  struct NvrtcProduct {
    int (*size)(void *program, size_t *size);
    int (*get)(void *program, char *bytes);
  } cubin, ptx, log;
} NvrtcApi;

extern CudaApi cuda;
extern NvrtcApi nvrtc;

/* These fill in the tables above, or say why they cannot. Versions are as 12040 for CUDA 12.4. */
bool cuda_load(Label *absence);
bool nvrtc_load(int driver_version, Label *absence);
