/* How the ranks on a host divide its devices. */
#include "backends/device/devices.h"
#include "tests/support.h"

static int find_four(Device *devices, int, Label *) {
  for (int i = 0; i < 4; i++) devices[i] = (Device){.identity = "alike", .memory_bytes = 600};
  return 4;
}

static void assert_share(int rank, int ranks, int first, int count, int64_t bytes) {
  static const Driver driver = {.discover = find_four};
  Label absence;
  driver_replace(BACKEND_CUDA, &driver);
  devices_share(rank, ranks);
  const Fleet fleet = fleet_choose(BACKEND_CUDA, 0, false, &absence);
  cr_assert_eq(fleet.count, count);
  for (int i = 0; i < count; i++)
    cr_assert_eq(fleet.devices[i], devices_of(BACKEND_CUDA).at + first + i);
  cr_assert_eq(fleet.devices[0]->memory_bytes, bytes);
}

Test(device_shares, few_ranks_have_devices_of_their_own) {
  assert_share(1, 2, 2, 2, 600);
}

Test(device_shares, many_ranks_divide_the_memory_of_one) {
  assert_share(6, 9, 2, 1, 200);
}
