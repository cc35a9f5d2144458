/* graphrun devices */
#include "cli/commands.h"
#include "cli/json.h"

static void print_devices(FILE *out, const graphrun_machine *machine) {
  graphrun_backend backend;
  for (size_t i = 0; graphrun_backend_at(i, &backend); i++)
    fprintf(out, "%-8s %-7s  %s\n", backend.name, backend.present ? "present" : "absent",
            backend.detail);
  fprintf(out, "\nmachine  %d package%s, %d NUMA node%s, %d core%s, %d CPU%s\n", machine->packages,
          plural(machine->packages), machine->numa_nodes, plural(machine->numa_nodes),
          machine->cores, plural(machine->cores), machine->cpus, plural(machine->cpus));
  fprintf(out, "threads  %d for a large run\n", machine->threads);
  fputs("caches  ", out);
  for (int level = 1; level <= 3; level++)
    fprintf(out, " L%d %s%c", level, spell_size((double)machine->cache_bytes[level - 1]).text,
            level < 3 ? ',' : '\n');
  fprintf(out, "memory   %s free\n", spell_size((double)machine->free_bytes).text);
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
  return object;
}

static json_t *devices_as_json(const graphrun_machine *machine) {
  json_t *backends = json_array();
  graphrun_backend backend;
  for (size_t i = 0; graphrun_backend_at(i, &backend); i++)
    json_array_append_new(backends,
                          json_pack("{ss sb so}", "name", backend.name, "present", backend.present,
                                    "detail", text_as_json(backend.detail)));
  return json_pack("{so so}", "backends", backends, "machine", machine_as_json(machine));
}

bool command_devices(const Arguments *arguments, Report *report, Error *error) {
  (void)error;
  graphrun_machine machine;
  graphrun_machine_get(&machine);
  if (arguments->json)
    report_json(report, devices_as_json(&machine));
  else
    print_devices(report->text, &machine);
  return true;
}
