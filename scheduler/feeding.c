#include "scheduler/feeding.h"

#include <math.h>

#include "scheduler/estimate.h"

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

/* What an access reaches from a window, each element counted once. */
static double parcel_bytes(const Stage *stage, int number, const Shape *window) {
  const Access *access = &stage->accesses[number];
  if (!access->array) return 0;
  double bytes = access->size;
  for (int axis = 0; axis < window->rank; axis++)
    if (access->strides[axis] || !access->map) bytes *= (double)window->dims[axis];
  if (access->gather_axis != NO_AXIS)
    bytes *= (double)access->array->shape->dims[access->gather_axis];
  return access_stores(stage, number, STORE_FOLD) ? bytes / (double)stage->fold_chunk : bytes;
}

static double travelling_bytes(const Stage *stage, const bool *resident, const Shape *window) {
  double bytes = 0;
  for (int i = 0; i < stage->access_count; i++)
    if (!resident || !resident[i]) bytes += parcel_bytes(stage, i, window);
  return bytes;
}

bool feeding_pays(const Stage *stage, const Driver *driver, int threads) {
  const double on_one_core = estimate_nanoseconds(stage);
  const double on_device = driver->start_nanoseconds + NANOSECONDS_TO_BUILD +
                           travelling_bytes(stage, NULL, &stage->space) * NANOSECONDS_PER_BYTE +
                           on_one_core / CORES_IN_A_DEVICE;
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

static int64_t elements_in_a_launch(const Stage *stage, const Device *device) {
  const double cores = device->is_cpu ? CORES_IN_OPENCL_ON_A_CPU : CORES_IN_A_DEVICE;
  const double launches = estimate_nanoseconds(stage) / cores / NANOSECONDS_PER_LAUNCH;
  return (int64_t)ceil(
      fmin((double)shape_count(&stage->space) / fmax(launches, 1), LARGEST_WINDOW));
}

/* The budget comes on top of what even the smallest window takes, such as a gather's table. */
void feeding_tile(Tiling *tiling, const Stage *stage, const Fleet *fleet, const bool *resident,
                  int feeders, int64_t memory) {
  const Device *device = fleet->devices[0];
  tiling_choose_for_device(tiling, stage, 1);
  const double least = travelling_bytes(stage, resident, &tiling->window);
  const double share =
      travelling_bytes(stage, resident, &stage->space) / feeders / WINDOWS_PER_FEEDER;
  const double budget =
      fmin((double)window_budget(device, feeders, memory), fmax(share, SMALLEST_WINDOW_BYTES));
  for (int64_t elements = elements_in_a_launch(stage, device);; elements = divide_up(elements, 2)) {
    tiling_choose_for_device(tiling, stage, elements);
    if (travelling_bytes(stage, resident, &tiling->window) <= least + budget) return;
  }
}
