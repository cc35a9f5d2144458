/* The ABI of DLPack 1.x. It is spelled out because distributions ship headers older than that. */
#pragma once

#include "python/numpy_api.h"

#define VERSIONED_CAPSULE "dltensor_versioned"
#define LEGACY_CAPSULE "dltensor"
#define EXCHANGE_CAPSULE "dlpack_exchange_api"

enum { MAJOR_VERSION = 1, DEFAULT_STREAM = 1 };
enum { DEVICE_CPU = 1, DEVICE_CUDA = 2, DEVICE_CUDA_HOST = 3, DEVICE_CUDA_MANAGED = 13 };
enum { FLAG_READ_ONLY = 1, FLAG_COPIED = 2 };
enum { CODE_INT, CODE_UINT, CODE_FLOAT, CODE_BFLOAT = 4, CODE_COMPLEX, CODE_BOOL };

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
  const int64_t *strides; /* in elements; null means C order */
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
  int (*view)(void *object, DlTensor *tensor); /* may be null */
  int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
} DlExchange;

static inline bool dlpack_is_cuda(int device_type) {
  return device_type == DEVICE_CUDA || device_type == DEVICE_CUDA_MANAGED;
}

static const DlType dlpack_types[] = {
    [GRAPHRUN_BOOL] = {CODE_BOOL, 8, 1},           [GRAPHRUN_INT8] = {CODE_INT, 8, 1},
    [GRAPHRUN_INT16] = {CODE_INT, 16, 1},          [GRAPHRUN_INT32] = {CODE_INT, 32, 1},
    [GRAPHRUN_INT64] = {CODE_INT, 64, 1},          [GRAPHRUN_UINT8] = {CODE_UINT, 8, 1},
    [GRAPHRUN_UINT16] = {CODE_UINT, 16, 1},        [GRAPHRUN_UINT32] = {CODE_UINT, 32, 1},
    [GRAPHRUN_UINT64] = {CODE_UINT, 64, 1},        [GRAPHRUN_FLOAT16] = {CODE_FLOAT, 16, 1},
    [GRAPHRUN_BFLOAT16] = {CODE_BFLOAT, 16, 1},    [GRAPHRUN_FLOAT32] = {CODE_FLOAT, 32, 1},
    [GRAPHRUN_FLOAT64] = {CODE_FLOAT, 64, 1},      [GRAPHRUN_COMPLEX64] = {CODE_COMPLEX, 64, 1},
    [GRAPHRUN_COMPLEX128] = {CODE_COMPLEX, 128, 1}};
