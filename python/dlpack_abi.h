/* The ABI of DLPack 1.x. It is spelled out because distributions ship headers older than that. */
#pragma once

#include "python/numpy_api.h"

#define VERSIONED_CAPSULE "dltensor_versioned"
#define LEGACY_CAPSULE "dltensor"
#define EXCHANGE_CAPSULE "dlpack_exchange_api"

enum { MAJOR_VERSION = 1, DEFAULT_STREAM = 1 };
enum { DEVICE_CPU = 1, DEVICE_CUDA = 2, DEVICE_CUDA_HOST = 3, DEVICE_CUDA_MANAGED = 13 };
enum { FLAG_READ_ONLY = 1, FLAG_COPIED = 2 };

typedef struct DlType {
  uint8_t code, bits;
  uint16_t lanes;
} DlType;

typedef struct DlTensor {
  char *data;
  int32_t device_type, device_id;
  int32_t rank;
  DlType type;
  const int64_t *shape;
  const int64_t *strides; /* in elements; NULL means C order */
  uint64_t byte_offset;
} DlTensor;

typedef struct DlVersioned {
  uint32_t major, minor;
  void *context;
  void (*deleter)(struct DlVersioned *self);
  uint64_t flags;
  DlTensor tensor;
} DlVersioned;

typedef struct DlLegacy {
  DlTensor tensor;
  void *context;
  void (*deleter)(struct DlLegacy *self);
} DlLegacy;

typedef struct DlExchange {
  uint32_t major, minor;
  const struct DlExchange *older;
  void *allocate, *export, *import;
  int (*view)(void *object, DlTensor *tensor); /* may be NULL */
  int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
} DlExchange;

static inline bool dlpack_is_cuda(int device_type) {
  return device_type == DEVICE_CUDA || device_type == DEVICE_CUDA_MANAGED;
}

static inline DlType dlpack_type_of(graphrun_dtype dtype) {
  enum { INT, UINT, FLOAT, BFLOAT = 4, COMPLEX, BOOL };
  const uint8_t code = dtype == GRAPHRUN_BOOL       ? BOOL
                       : dtype <= GRAPHRUN_INT64    ? INT
                       : dtype <= GRAPHRUN_UINT64   ? UINT
                       : dtype == GRAPHRUN_BFLOAT16 ? BFLOAT
                       : dtype <= GRAPHRUN_FLOAT64  ? FLOAT
                                                    : COMPLEX;
  return (DlType){code, (uint8_t)(8 * graphrun_dtype_size(dtype)), 1};
}
