// Holds backends/cuda/libraries.h against the toolkit's own headers.
#include <cuda.h>
#include <nvrtc.h>

#include "backends/cuda/libraries.h"

static_assert(+CUDA_OUT_OF_MEMORY == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(+CUDA_NO_DEVICE == CUDA_ERROR_NO_DEVICE);
static_assert(+CUDA_ATTRIBUTE_MAJOR == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(+CUDA_ATTRIBUTE_MINOR == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(+CUDA_ATTRIBUTE_PROCESSORS == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
static_assert(+CUDA_ATTRIBUTE_FLOAT64_SLOWNESS ==
              CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO);
static_assert(+CUDA_STREAM_NON_BLOCKING == CU_STREAM_NON_BLOCKING);
static_assert(+CUDA_HOST_PORTABLE == CU_MEMHOSTALLOC_PORTABLE);
static_assert(+CUDA_POOL_PINNED == CU_MEM_ALLOCATION_TYPE_PINNED);
static_assert(+CUDA_LOCATION_DEVICE == CU_MEM_LOCATION_TYPE_DEVICE);
static_assert(+CUDA_POOL_RELEASE_THRESHOLD == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
static_assert(+CUDA_LAUNCH_MAY_START_EARLY ==
              CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
static_assert(sizeof(CudaLaunchAttribute) == sizeof(CUlaunchAttribute));
static_assert(offsetof(CudaLaunchAttribute, value) == offsetof(CUlaunchAttribute, value));
static_assert(offsetof(CudaLaunch, attribute_count) == offsetof(CUlaunchConfig, numAttrs));
static_assert(offsetof(CudaPoolProperties, ordinal) == offsetof(CUmemPoolProps, location.id));

// Whether two types are passed alike. `void *` stands for any handle.
template <class Real, class Ours> constexpr bool alike = sizeof(Real) == sizeof(Ours);
template <class Real, class Ours> constexpr bool alike<Real *, Ours *> = alike<Real, Ours>;
template <class Real> constexpr bool alike<Real *, void *> = true;
template <class Real> constexpr bool alike<Real *, const void *> = true;
template <class Result, class... Real, class... Ours>
constexpr bool alike<Result(Real...), int(Ours...)> = alike<Result, int> && (alike<Real, Ours> && ...);
