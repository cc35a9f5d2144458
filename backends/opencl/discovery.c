#include "backends/opencl/discovery.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backends/opencl/loader.h"

enum { MOST_PLATFORMS = 16, MOST_PER_PLATFORM = 16, LARGEST_GROUP = 256 };

/* Every vendor's driver goes through one of these. */
bool opencl_may_have_gpu(void) {
  static const char *const nodes[] = {"/dev/dri",   "/dev/nvidiactl", "/dev/kfd",
                                      "/dev/mali0", "/dev/kgsl-3d0",  "/dev/dxg"};
  for (int i = 0; i < COUNT_OF(nodes); i++)
    if (access(nodes[i], F_OK) == 0) return true;
  return false;
}

/* For an answer of up to 64 bits; 0 if there is none. */
static uint64_t ask_number(cl_device_id id, cl_device_info what) {
  union {
    uint32_t narrow;
    uint64_t wide;
  } answer = {};
  size_t size = 0;
  if (cl.GetDeviceInfo(id, what, sizeof answer, &answer, &size) != CL_SUCCESS) return 0;
  return size == sizeof answer.narrow ? answer.narrow : answer.wide;
}

static Label ask_text(cl_device_id id, cl_device_info what) {
  Label answer = {""};
  cl.GetDeviceInfo(id, what, sizeof answer.text - 1, answer.text, nullptr);
  return answer;
}

static Capability ask_capabilities(cl_device_id id) {
  const uint64_t single = ask_number(id, CL_DEVICE_SINGLE_FP_CONFIG);
  return (ask_number(id, CL_DEVICE_DOUBLE_FP_CONFIG) ? CAPABILITY_FLOAT64 : 0) |
         (single & CL_FP_DENORM ? CAPABILITY_SUBNORMALS : 0) |
         (single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT ? CAPABILITY_EXACT_DIVISION : 0);
}

static void ask_pci_address(cl_device_id id, Device *device) {
  enum { PCI_BUS_INFO = 0x410F }; /* of cl_khr_pci_bus_info */
  cl_uint place[4];
  if (cl.GetDeviceInfo(id, PCI_BUS_INFO, sizeof place, place, nullptr) == CL_SUCCESS)
    snprintf(device->pci_address, sizeof device->pci_address, "%04x:%02x:%02x.%x",
             place[0] & 0xffff, place[1] & 0xff, place[2] & 0xff, place[3] & 0xf);
}

/* Kernels need 64-bit integers, the host's byte order, and a thread for each lane of a fold. */
static bool is_usable(cl_device_id id) {
  return ask_number(id, CL_DEVICE_AVAILABLE) && ask_number(id, CL_DEVICE_COMPILER_AVAILABLE) &&
         ask_number(id, CL_DEVICE_ENDIAN_LITTLE) &&
         ask_number(id, CL_DEVICE_MAX_WORK_GROUP_SIZE) >= FOLD_LANES &&
         strcmp(ask_text(id, CL_DEVICE_PROFILE).text, "FULL_PROFILE") == 0;
}

static void describe(cl_device_id id, Device *device) {
  const int64_t group =
      min64((int64_t)ask_number(id, CL_DEVICE_MAX_WORK_GROUP_SIZE), LARGEST_GROUP);
  *device = (Device){.handle = id,
                     .is_cpu = ask_number(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU,
                     ask_capabilities(id),
                     (int64_t)ask_number(id, CL_DEVICE_GLOBAL_MEM_SIZE),
                     (int64_t)ask_number(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
                     (int)ask_number(id, CL_DEVICE_MAX_PARAMETER_SIZE),
                     1 << (bit_length((uint64_t)group) - 1)};
  device->worth = device->is_cpu ? (Worth){0.05, 0.05} : (Worth)OPENCL_GPU_WORTH;
  snprintf(device->name, sizeof device->name, "%.127s", ask_text(id, CL_DEVICE_NAME).text);
  snprintf(device->identity, sizeof device->identity, "%.127s, %.200s, driver %.100s",
           ask_text(id, CL_DEVICE_NAME).text, ask_text(id, CL_DEVICE_VERSION).text,
           ask_text(id, CL_DRIVER_VERSION).text);
  ask_pci_address(id, device);
}

static int discover_platform(cl_platform_id platform, Device *devices, int room) {
  cl_device_id ids[MOST_PER_PLATFORM];
  cl_uint offered = 0;
  int count = 0;
  if (cl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, COUNT_OF(ids), ids, &offered) != CL_SUCCESS)
    return 0;
  for (int i = 0; i < min64(offered, COUNT_OF(ids)) && count < room; i++)
    if (is_usable(ids[i])) describe(ids[i], &devices[count++]);
  return count;
}

static int discover_platforms(Device *devices, int room, Label *absence) {
  cl_platform_id platforms[MOST_PLATFORMS];
  cl_uint offered = 0;
  int count = 0;
  if (!opencl_load(absence)) return 0;
  if (cl.GetPlatformIDs(COUNT_OF(platforms), platforms, &offered) != CL_SUCCESS) offered = 0;
  for (int i = 0; i < min64(offered, COUNT_OF(platforms)); i++)
    count += discover_platform(platforms[i], devices + count, room - count);
  if (count == 0)
    *absence =
        offered ? (Label){"no device"} : (Label){"no driver (the OpenCL loader finds no platform)"};
  return count;
}

/* PoCL takes over most signals as it starts, for the sake of kernels that divide by zero. Ours
 * never do, and the handlers are the caller's. */
int opencl_discover(Device *devices, int room, Label *absence) {
  struct sigaction handlers[SIGSYS + 1];
  for (int number = 1; number < COUNT_OF(handlers); number++)
    sigaction(number, nullptr, &handlers[number]);
  const int count = discover_platforms(devices, room, absence);
  for (int number = 1; number < COUNT_OF(handlers); number++) {
    struct sigaction now;
    if (sigaction(number, nullptr, &now) == 0 && now.sa_handler != handlers[number].sa_handler)
      sigaction(number, &handlers[number], nullptr);
  }
  return count;
}
