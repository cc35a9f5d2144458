/* graphrun devices */
#include "cli/commands.h"
#include "cli/json.h"

static void print_device(FILE *out, size_t number, const graphrun_device *device) {
  fprintf(out, "  device %zu: %s, %s", number, device->name,
          spell_size((double)device->bytes).text);
  if (*device->pci_address) fprintf(out, ", at %s", device->pci_address);
  if (device->flaw) fprintf(out, ", %s", device->flaw);
  fprintf(out, "%s%s%s%s\n", device->is_cpu ? ", the CPU itself" : "",
          device->has_float64 ? "" : ", no float64",
          device->has_subnormals ? "" : ", no subnormals",
          device->has_exact_division ? "" : ", no exact division");
}

static void print_backends(FILE *out) {
  graphrun_backend backend;
  graphrun_device device;
  for (size_t i = 0; graphrun_backend_at(i, &backend); i++) {
    fprintf(out, "%-8s %-7s  %s\n", backend.name, backend.present ? "present" : "absent",
            backend.detail);
    for (size_t j = 0; graphrun_device_at(i, j, &device); j++) print_device(out, j, &device);
  }
}

static void print_machine(FILE *out, const graphrun_machine *machine) {
  fprintf(out, "\nmachine  %d package%s, %d NUMA node%s, %d core%s, %d CPU%s\n", machine->packages,
          plural(machine->packages), machine->numa_nodes, plural(machine->numa_nodes),
          machine->cores, plural(machine->cores), machine->cpus, plural(machine->cpus));
  graphrun_numa_node node;
  for (size_t i = 0; graphrun_numa_node_at(i, &node); i++)
    fprintf(out, "  node %d: %s, CPUs %s\n", node.number, spell_size((double)node.bytes).text,
            node.cpus);
  fprintf(out, "threads  %d for a large run\n", machine->threads);
  fputs("caches  ", out);
  for (int level = 1; level <= 3; level++)
    fprintf(out, " L%d %s%c", level, spell_size((double)machine->cache_bytes[level - 1]).text,
            level < 3 ? ',' : '\n');
  fprintf(out, "memory   %s free\n", spell_size((double)machine->free_bytes).text);
}

static json_t *nodes_as_json(void) {
  json_t *nodes = json_array();
  graphrun_numa_node node;
  for (size_t i = 0; graphrun_numa_node_at(i, &node); i++)
    json_array_append_new(nodes, json_pack("{si ss sI}", "number", node.number, "cpus", node.cpus,
                                           "bytes", (json_int_t)node.bytes));
  return nodes;
}

static json_t *machine_as_json(const graphrun_machine *machine) {
  json_t *object = json_object();
  json_object_set_new(object, "packages", json_integer(machine->packages));
  json_object_set_new(object, "numa_nodes", json_integer(machine->numa_nodes));
  json_object_set_new(object, "cores", json_integer(machine->cores));
  json_object_set_new(object, "cpus", json_integer(machine->cpus));
  json_object_set_new(object, "threads", json_integer(machine->threads));
  json_object_set_new(object, "cache_bytes", shape_as_json(3, machine->cache_bytes));
  json_object_set_new(object, "free_bytes", json_integer(machine->free_bytes));
  json_object_set_new(object, "nodes", nodes_as_json());
  return object;
}

static json_t *devices_as_json(size_t backend) {
  json_t *devices = json_array();
  graphrun_device device;
  for (size_t i = 0; graphrun_device_at(backend, i, &device); i++)
    json_array_append_new(
        devices,
        json_pack("{so so sI sb sb sb sb ss?}", "name", text_as_json(device.name), "pci_address",
                  text_as_json(device.pci_address), "bytes", (json_int_t)device.bytes, "is_cpu",
                  device.is_cpu, "float64", device.has_float64, "subnormals", device.has_subnormals,
                  "exact_division", device.has_exact_division, "flaw", device.flaw));
  return devices;
}

static json_t *backends_as_json(void) {
  json_t *backends = json_array();
  graphrun_backend backend;
  for (size_t i = 0; graphrun_backend_at(i, &backend); i++)
    json_array_append_new(
        backends, json_pack("{ss sb so so}", "name", backend.name, "present", backend.present,
                            "detail", text_as_json(backend.detail), "devices", devices_as_json(i)));
  return backends;
}

bool command_devices(const Arguments *arguments, Report *report, Error *) {
  graphrun_machine machine;
  graphrun_machine_get(&machine);
  if (arguments->json) {
    report_json(report, json_pack("{so so}", "backends", backends_as_json(), "machine",
                                  machine_as_json(&machine)));
  } else {
    print_backends(report->text);
    print_machine(report->text, &machine);
  }
  return true;
}
