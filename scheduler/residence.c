#include "scheduler/residence.h"

#include <string.h>

#include "backends/device/channels.h"
#include "backends/device/devices.h"

/* As in Layouts. */
static int callers_device(const Residence *residence, const Array *array) {
  if (array && array->role == ARRAY_INPUT && residence->inputs)
    return residence->inputs[array->index];
  if (array && array->role == ARRAY_RESULT && residence->results)
    return residence->results[array->index];
  return 0;
}

static void meet_array(Arena *arena, Residence *residence, const Array *array) {
  const int device = callers_device(residence, array);
  if (!device) return;
  if (!residence->witness) residence->witness = array;
  const int first = callers_device(residence, residence->witness);
  if (device != first)
    arena_fail(arena, GRAPHRUN_ERROR_BACKEND,
               "buffers are on different devices: '%s' is on CUDA device %d, and '%s' on %d",
               residence->witness->name, first - 1, array->name, device - 1);
}

Residence residence_find(Arena *arena, const Fused *fused, const Layouts *layouts) {
  Residence residence = {.inputs = layouts->input_devices, layouts->result_devices};
  for (const Stage *stage = fused->stages; stage < fused->stages + fused->stage_count; stage++)
    for (int i = 0; i < stage->access_count; i++)
      meet_array(arena, &residence, stage->accesses[i].array);
  if (!residence.witness) return (Residence){};

  const int number = callers_device(&residence, residence.witness) - 1;
  const Devices devices = devices_of(BACKEND_CUDA);
  if (number < 0 || number >= devices.count)
    arena_fail(arena, GRAPHRUN_ERROR_BACKEND, "'%s' is on CUDA device %d; cuda: %s",
               residence.witness->name, number,
               devices.count ? "no such device" : devices.absence.text);
  residence.device = &devices.at[number];
  residence.temporaries = ARENA_NEW(arena, bool, fused->temporary_count);
  memset(residence.temporaries, true, (size_t)fused->temporary_count);
  return residence;
}

/* Gives the bytes that they take. */
static int64_t choose_temporaries(Residence *residence, const Fused *fused, int64_t room) {
  enum { ALIGNMENT = 256 };
  int64_t taken = 0;
  for (int i = 0; i < fused->temporary_count; i++) {
    const Array *array = fused->temporaries[i];
    const int64_t bytes =
        round_up(shape_count(array->shape) * array_element_size(array), ALIGNMENT);
    if ((residence->temporaries[i] = bytes <= room - taken)) taken += bytes;
  }
  return taken;
}

/* Others may have filled the device, and only trying tells. */
static bool has_room(const Residence *residence, int64_t bytes) {
  const Device *device = residence->device;
  DeviceMemory *memory = device->driver->borrow(device, residence->queue, bytes, &(Error){});
  if (!memory) return false;
  device->driver->give_back(device, residence->queue, memory);
  return device->driver->finish(device, residence->queue, &(Error){});
}

void residence_settle(Arena *arena, Residence *residence, const Device *device,
                      const Fused *fused) {
  enum { PARTS_OF_MEMORY = 8 };
  *residence = (Residence){device, .queue = channels_common_queue(device, arena->error),
                           .temporaries = ARENA_NEW(arena, bool, fused->temporary_count)};
  if (!residence->queue) arena_escape(arena);
  int64_t taken = choose_temporaries(
      residence, fused, min64(device->memory_bytes / PARTS_OF_MEMORY, device->largest_buffer / 2));
  while (taken && !has_room(residence, 2 * taken))
    taken = choose_temporaries(residence, fused, taken / 2);
}

void residence_evict(Residence *residence, const Stage *stage) {
  for (int i = 0; i < stage->access_count; i++) {
    const Array *array = stage->accesses[i].array;
    if (array && array->role == ARRAY_TEMPORARY) residence->temporaries[array->index] = false;
  }
}

bool residence_holds(const Residence *residence, const Array *array) {
  if (!residence->device || !array) return false;
  return array->role == ARRAY_TEMPORARY ? residence->temporaries[array->index]
                                        : callers_device(residence, array) != 0;
}

bool residence_serves(const Residence *residence, const Stage *stage) {
  for (int i = 0; i < stage->access_count; i++)
    if (residence_holds(residence, stage->accesses[i].array)) return true;
  return false;
}

const Array *residence_anchor(const Residence *residence, const Stage *stage) {
  for (int i = 0; residence->device && i < stage->access_count; i++)
    if (callers_device(residence, stage->accesses[i].array)) return stage->accesses[i].array;
  return nullptr;
}
