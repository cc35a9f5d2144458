#include "scheduler/feeding.h"

#include <math.h>

#include "backends/device/needs.h"
#include "scheduler/estimate.h"

/* As bench/gpu_feeding.py measured them for an H100 on PCIe 5. */
constexpr double NANOSECONDS_TO_BUILD = 1.5e8;
constexpr double NANOSECONDS_TO_BUILD_AN_OPERATION = 3e5;
constexpr double FEEDER_NANOSECONDS_PER_BYTE = 0.15;
constexpr double LINK_NANOSECONDS_PER_BYTE = 0.021;
/* The estimate of the CPU's time may be off by this much. */
constexpr double MARGIN = 1.5;

/* A launch cannot be cancelled, and a GPU that drives a display kills a long one. */
constexpr double NANOSECONDS_PER_LAUNCH = 1e7;

enum {
  FEWEST_FEEDERS = 3, /* of a device: one each to upload, compute and download */
  MOST_FEEDERS = 12,  /* so many cores' copies into staging fill PCIe 5 */
  WINDOW_BYTES = 4 << 20,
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

static double device_nanoseconds(const Stage *stage, Worth worth) {
  return estimate_nanoseconds(stage) /
         (stage_needs(stage) & CAPABILITY_FLOAT64 ? worth.float64_cores : worth.cores);
}

static double build_nanoseconds(const Stage *stage) {
  return NANOSECONDS_TO_BUILD + stage->instruction_count * NANOSECONDS_TO_BUILD_AN_OPERATION;
}

bool feeding_pays(const Stage *stage, const Driver *driver, Worth worth, int threads) {
  const double per_byte = fmax(FEEDER_NANOSECONDS_PER_BYTE / threads, LINK_NANOSECONDS_PER_BYTE);
  const double on_device = driver->start_nanoseconds + build_nanoseconds(stage) +
                           travelling_bytes(stage, nullptr, &stage->space) * per_byte +
                           device_nanoseconds(stage, worth);
  return on_device * MARGIN < estimate_nanoseconds(stage) / threads;
}

int feeding_threads(const Fleet *fleet, int threads) {
  const int64_t spare = fleet->devices[0]->is_cpu ? 0 : threads / fleet->count;
  return fleet->count * (int)min64(clamp64(spare, FEWEST_FEEDERS, MOST_FEEDERS), threads);
}

static int64_t window_budget(const Device *device, int feeders, int64_t memory) {
  const int64_t on_host = max64(memory / 4 / feeders, SMALLEST_WINDOW_BYTES);
  const int64_t on_device =
      min64(device->memory_bytes / 4 / MOST_FEEDERS, device->largest_buffer / 2);
  return min64(WINDOW_BYTES, min64(on_host, on_device));
}

static int64_t elements_in_a_launch(const Stage *stage, const Device *device) {
  const double launches = device_nanoseconds(stage, device->worth) / NANOSECONDS_PER_LAUNCH;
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
