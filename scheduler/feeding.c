#include "scheduler/feeding.h"

#include <math.h>

#include "scheduler/estimate.h"
#include "scheduler/tiling.h"

/* These three are assumed, not measured: a GPU behind PCIe, with a copy through staging. */
#define NANOSECONDS_TO_BUILD 2e8
#define NANOSECONDS_PER_BYTE 0.1
#define CORES_IN_A_DEVICE 100

/* A launch cannot be cancelled, and a GPU that drives a display kills a long one. */
#define NANOSECONDS_PER_LAUNCH 1e7
#define CORES_IN_OPENCL_ON_A_CPU 0.05 /* beside our own vector loops */

enum {
  FEEDERS_PER_DEVICE = 3, /* one each to upload, compute and download */
  WINDOW_BYTES = 8 << 20,
  SMALLEST_WINDOW_BYTES = 1 << 20, /* below this, launches cost more than overlap saves */
  WINDOWS_PER_FEEDER = 2,
  LARGEST_WINDOW = 1 << 30 /* elements: a kernel numbers them in 32 bits */
};

/* The bytes that an access moves over the whole space. */
static double traffic(const Stage *stage, int number) {
  const Access *access = &stage->accesses[number];
  if (!access->array) return 0;
  const double bytes = (double)access_footprint(stage, access);
  if (access->gather_axis != NO_AXIS)
    return bytes * (double)access->array->shape->dims[access->gather_axis];
  return access_stores(stage, number, STORE_FOLD) ? bytes / (double)stage->fold_chunk : bytes;
}

bool feeding_pays(const Stage *stage, const Driver *driver, int threads) {
  const double on_one_core = estimate_nanoseconds(stage);
  double on_device =
      driver->start_nanoseconds + NANOSECONDS_TO_BUILD + on_one_core / CORES_IN_A_DEVICE;
  for (int i = 0; i < stage->access_count; i++)
    on_device += traffic(stage, i) * NANOSECONDS_PER_BYTE;
  return on_device < on_one_core / threads;
}

int feeding_threads(const Fleet *fleet, int threads) {
  return fleet->count * (int)min64(FEEDERS_PER_DEVICE, threads);
}

static int64_t window_budget(const Device *device, int feeders, int64_t memory) {
  const int64_t on_host = max64(memory / 4 / feeders, SMALLEST_WINDOW_BYTES);
  const int64_t on_device =
      min64(device->memory_bytes / 4 / FEEDERS_PER_DEVICE, device->largest_buffer / 2);
  return min64(WINDOW_BYTES, min64(on_host, on_device));
}

/* An operand that is broadcast may yet be new in every element of a window. A small one, or a table
 * that no window cuts, takes the same room whatever the window. */
static double bytes_per_element(const Stage *stage, int number, int64_t budget) {
  const Access *access = &stage->accesses[number];
  const double bytes = traffic(stage, number);
  const int64_t footprint = access_footprint(stage, access);
  if (bytes * 4 * stage->access_count < (double)budget || footprint == access->size) return 0;
  return bytes / (double)footprint * access->size;
}

int64_t feeding_elements(const Stage *stage, const Fleet *fleet, const bool *resident, int feeders,
                         int64_t memory) {
  const int64_t budget = window_budget(fleet->devices[0], feeders, memory);
  double bytes = 0;
  for (int i = 0; i < stage->access_count; i++)
    if (!resident || !resident[i]) bytes += bytes_per_element(stage, i, budget);
  const double count = (double)shape_count(&stage->space);
  const double cores = fleet->devices[0]->is_cpu ? CORES_IN_OPENCL_ON_A_CPU : CORES_IN_A_DEVICE;
  const double launches = estimate_nanoseconds(stage) / cores / NANOSECONDS_PER_LAUNCH;
  double elements = fmin(count / fmax(launches, 1), LARGEST_WINDOW);
  if (bytes > 0) {
    const double share = fmax(count * bytes / feeders / WINDOWS_PER_FEEDER, SMALLEST_WINDOW_BYTES);
    elements = fmin(elements, fmin((double)budget, share) / bytes);
  }
  return (int64_t)fmax(ceil(elements), 1);
}
