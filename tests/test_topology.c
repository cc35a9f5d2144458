/* The machine as the scheduler sees it: made-up cgroups and topologies, and the real affinity. */
#include <hwloc.h>
#include <limits.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scheduler/limits.h"
#include "scheduler/topology.h"
#include "tests/test_cli.h"

constexpr int64_t MIB = INT64_C(1) << 20;

/* Linux numbers the first CPU of every core before any second one. */
#define TWO_SOCKETS                                                                                \
  "pack:2 [numa(memory=64GiB)] l3:1(size=32MiB) l2:32(size=2MiB) l1d:1(size=48KiB) core:1 "        \
  "pu:2(indexes=2*64:1*2)"

static void enter(void) {
  unsetenv("OMP_NUM_THREADS");
  cli_enter();
}

TestSuite(topology, .init = enter, .fini = scratch_leave);

/* Makes the folders on the way. */
static void put(const char *path, const char *text) {
  for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
    mkdir(test_printf("%.*s", (int)(slash - path), path), S_IRWXU);
  write_text(path, text);
}

static void assert_limits(int64_t cpus, int64_t free_bytes) {
  const Limits limits = limits_read("proc", "cgroup");
  cr_assert_eq(limits.cpus, cpus, "%ld CPUs", (long)limits.cpus);
  cr_assert_eq(limits.free_bytes, free_bytes, "%ld bytes", (long)limits.free_bytes);
}

Test(topology, nothing_to_read_means_no_limit) {
  assert_limits(INT64_MAX, INT64_MAX);
}

Test(topology, the_tightest_ancestor_limits_a_version_2_group) {
  put("proc/meminfo", "MemTotal: 8388608 kB\nMemAvailable: 4194304 kB\n");
  put("proc/self/cgroup", "0::/jobs/42\n");
  put("cgroup/jobs/42/cpu.max", "max 100000\n");
  put("cgroup/jobs/42/memory.max", "max\n");
  assert_limits(INT64_MAX, 4096 * MIB);

  put("cgroup/jobs/cpu.max", "250000 100000\n");
  put("cgroup/jobs/memory.max", "1073741824\n");
  put("cgroup/jobs/memory.current", "536870912\n");
  put("cgroup/jobs/memory.stat", "anon 1\ninactive_file 268435456\nactive_file 7\n");
  assert_limits(3, 768 * MIB);

  put("cgroup/jobs/42/cpu.max", "1000 100000\n");
  put("cgroup/jobs/memory.current", "2147483648\n");
  assert_limits(1, 0);
}

Test(topology, version_1_groups_have_a_tree_for_each_controller) {
  put("proc/self/cgroup", "5:cpuset:/a\n4:cpu,cpuacct:/a\n3:memory:/b\n1:name=systemd:/\n0::/\n");
  put("cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  put("cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  put("cgroup/cpu,cpuacct/a/cpu.cfs_quota_us", "200000\n");
  put("cgroup/cpu,cpuacct/a/cpu.cfs_period_us", "50000\n");
  put("cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  put("cgroup/memory/b/memory.limit_in_bytes", "104857600\n");
  put("cgroup/memory/b/memory.usage_in_bytes", "52428800\n");
  put("cgroup/memory/b/memory.stat", "inactive_file 0\ntotal_inactive_file 10485760\n");
  assert_limits(4, 60 * MIB);
}

Test(topology, a_container_sees_its_own_group_at_the_top) {
  put("proc/self/cgroup", "0::/docker/0123abcd\n");
  put("cgroup/cpu.max", "200000 100000\n");
  assert_limits(2, INT64_MAX);
}

/* ---- Made-up machines ------------------------------------------------------------------------ */

static const char *listed(hwloc_cpuset_t cpus) {
  enum { SIZE = 1024 };
  char *text = test_alloc(SIZE);
  if (cpus) hwloc_bitmap_list_snprintf(text, SIZE, cpus);
  hwloc_bitmap_free(cpus);
  return text;
}

Test(topology, a_worker_gets_whole_cores_and_then_single_cpus) {
  setenv("HWLOC_SYNTHETIC", TWO_SOCKETS, 1);
  cr_assert_str_eq(listed(machine_share(1, 2)), "32-63,96-127");
  cr_assert_str_eq(listed(machine_share(1, 3)), "21-31,85-95");
  cr_assert_str_eq(listed(machine_share(40, 64)), "40,104");
  cr_assert_str_eq(listed(machine_share(81, 128)), "104");
  cr_assert_str_eq(listed(machine_share(499, 1000)), "0-31,64-95");
}

/* Worker n starts on the nth part of every array, so each part has one node to be touched from. */
Test(topology, shares_fill_one_node_after_the_other_and_never_straddle) {
  setenv("HWLOC_SYNTHETIC", TWO_SOCKETS, 1);
  for (int workers = 1; workers <= 300; workers++) {
    bool taken[128] = {false};
    for (int worker = 0; worker < workers; worker++) {
      hwloc_cpuset_t share = machine_share(worker, workers);
      cr_assert(share && !hwloc_bitmap_iszero(share));
      for (int cpu = -1; (cpu = hwloc_bitmap_next(share, cpu)) >= 0; taken[cpu] = true)
        if (cpu % 64 / 32 != 2 * worker / workers || (taken[cpu] && workers <= 128))
          cr_assert_fail("worker %d of %d has CPU %d", worker, workers, cpu);
      hwloc_bitmap_free(share);
    }
  }
}

Test(topology, a_device_is_near_the_cpus_that_sysfs_names) {
  setenv("HWLOC_SYNTHETIC", TWO_SOCKETS, 1);
  const char *devices = test_printf("%s/pci", getcwd(test_alloc(PATH_MAX), PATH_MAX));
  put("pci/0000:af:00.0/local_cpus", "0000000f,ffffffff,00000000,ffffffff,00000000\n");
  put("pci/0000:3b:00.0/local_cpus", "0000000f,00000000,00000000,00000000,00000000\n");
  cr_assert_str_eq(listed(machine_near(devices, "0000:af:00.0")), "32-63,96-127");
  cr_assert_null(machine_near(devices, "0000:3b:00.0"));
  cr_assert_null(machine_near(devices, "0000:00:00.0"));
  cr_assert_null(machine_pin_near(""));
}

#define LARGE_PLAN "plan --backend cpu large.xml "

static void write_large_graph(void) {
  write_text("large.xml", "<graph><input name='a' dtype='float32' shape='20000, 20000'/>"
                          "<output name='b' expr='exp(a) + a'/></graph>");
}

Test(topology, plans_use_every_core_of_a_machine_within_the_quota) {
  static const struct {
    const char *description;
    int cores;
  } machines[] = {{"pu:1", 1}, {"pack:1 core:6 pu:1", 6}, {"numa:4 pu:3", 12}, {TWO_SOCKETS, 64}};
  const int64_t quota = limits_read("/proc", "/sys/fs/cgroup").cpus;
  write_large_graph();
  for (size_t i = 0; i < sizeof machines / sizeof *machines; i++) {
    setenv("HWLOC_SYNTHETIC", machines[i].description, 1);
    const int64_t threads = machines[i].cores < quota ? machines[i].cores : quota;
    cr_assert_eq(number_at(cli_json(LARGE_PLAN), "stages/0/threads"), threads);
  }
  json_t *plan = cli_json(LARGE_PLAN "--threads 128");
  assert_json(plan, "stages/0/threads", "128");
  cr_assert_geq(number_at(plan, "stages/0/windows"), 128);
  assert_json(cli_json("plan --threads 128 model.xml"), "stages/0/threads", "1");
}

Test(topology, devices_shows_the_nodes_and_caches) {
  setenv("HWLOC_SYNTHETIC", TWO_SOCKETS, 1);
  const char *text = cli_text("devices");
  assert_contains(text, "2 packages, 2 NUMA nodes, 64 cores, 128 CPUs");
  assert_contains(text, "CPUs 32-63,96-127");
  json_t *devices = cli_json("devices");
  assert_json(devices, "machine/cache_bytes", "[49152, 2097152, 33554432]");
  assert_json(devices, "machine/nodes/0",
              "{'number': 0, 'cpus': '0-31,64-95', 'bytes': 68719476736}");
}

Test(topology, many_more_threads_than_cores_give_the_same_bytes) {
  static const char job[] = "--random=1 -q --backend cpu busy.xml";
  write_text("busy.xml", "<graph><input name='a' dtype='float32' shape='1500, 2000'/>"
                         "<output name='b' expr='extract(a > 0, a - mean(a, axis=0))'/></graph>");
  cli_text(test_printf("%s --threads 1 -o b=one.npy", job));
  cli_text(test_printf("%s --threads 200 -o b=crowd.npy", job));
  setenv("HWLOC_SYNTHETIC", TWO_SOCKETS, 1);
  cli_text(test_printf("%s --threads 128 -o b=sockets.npy", job));
  size_t size, other_size;
  const char *one = read_file("one.npy", &size);
  for (const char *const *name = (const char *[]){"crowd.npy", "sockets.npy", nullptr}; *name;
       name++) {
    const char *other = read_file(*name, &other_size);
    cr_assert(size == other_size && memcmp(one, other, size) == 0, "%s differs", *name);
  }
}

/* ---- This machine ---------------------------------------------------------------------------- */

static cpu_set_t affinity(void) {
  cpu_set_t cpus;
  cr_assert_eq(sched_getaffinity(0, sizeof cpus, &cpus), 0);
  return cpus;
}

Test(topology, the_command_stays_within_the_cpus_that_taskset_left_it) {
  cpu_set_t cpus = affinity();
  if (CPU_COUNT(&cpus) < 2) cr_skip_test("needs two CPUs");
  int last = 0;
  for (; CPU_COUNT(&cpus) > 1 || !CPU_ISSET(last, &cpus); last++) CPU_CLR(last, &cpus);
  cr_assert_eq(sched_setaffinity(0, sizeof cpus, &cpus), 0);
  write_large_graph();
  json_t *devices = cli_json("devices");
  assert_json(devices, "machine/cpus", "1");
  assert_json(devices, "machine/nodes/0/cpus", test_printf("'%d'", last));
  assert_json(cli_json(LARGE_PLAN), "stages/0/threads", "1");
  cli_text("--random --threads 4 -e 'b = sum(sqrt(arange(3000000)))'");
}

Test(topology, the_places_of_openmp_are_not_taken_for_a_taskset) {
  const json_int_t cpus = json_integer_value(json_at(cli_json("devices"), "machine/cpus"));
  if (cpus < 2) cr_skip_test("needs two CPUs");
  setenv("OMP_PROC_BIND", "true", 1);
  cr_assert_eq(json_integer_value(json_at(cli_json("devices"), "machine/cpus")), cpus);
}

Test(topology, pinning_narrows_a_thread_until_it_is_undone) {
  const cpu_set_t before = affinity();
  if (CPU_COUNT(&before) < 2) cr_skip_test("needs two CPUs");
  void *binding = machine_pin(1, CPU_COUNT(&before));
  cpu_set_t during = affinity();
  CPU_AND(&during, &during, &before);
  cr_assert_eq(CPU_COUNT(&during), 1);
  machine_unpin(binding);
  const cpu_set_t after = affinity();
  cr_assert(CPU_EQUAL(&before, &after));
}
