#include "backends/backend.h"

#include <stdio.h>

#include "backends/cpu/cpu.h"
#include "backends/device/kernel.h"

static bool probe_devices(BackendId backend, Label *detail) {
  const Fleet fleet = fleet_choose(backend, 0, true, detail);
  if (fleet.count) *detail = fleet_label(&fleet);
  return fleet.count > 0;
}

static bool probe_opencl(Label *detail) {
  return probe_devices(BACKEND_OPENCL, detail);
}

static bool probe_cuda(Label *detail) {
  return probe_devices(BACKEND_CUDA, detail);
}

const Backend *backend_get(BackendId id) {
  static const Backend opencl = {probe_opencl, device_prepare}, cuda = {probe_cuda, device_prepare};
  return id == BACKEND_CPU ? &cpu_backend : id == BACKEND_OPENCL ? &opencl : &cuda;
}
