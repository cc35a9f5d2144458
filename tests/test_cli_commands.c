/* The commands that look at things: plan, bench, show, devices, ops, help and version. */
#include <sched.h>
#include <string.h>

#include "include/graphrun.h"
#include "tests/test_cli.h"

TestSuite(cli_commands, .init = cli_enter, .fini = scratch_leave);

static json_t *entry_named(json_t *list, const char *name) {
  for (size_t i = 0; i < json_array_size(list); i++) {
    json_t *entry = json_array_get(list, i);
    if (strcmp(json_string_value(json_at(entry, "name")), name) == 0) return entry;
  }
  cr_assert_fail("nothing is named %s", name);
  return nullptr;
}

Test(cli_commands, plan_as_text_writes_nothing) {
  const char *text = cli_text("plan model.xml -o total=t.npy");
  assert_contains(text, "graph blend\n  input  a: float32 (2, 3), from a.npy\n");
  assert_contains(text, "  output total: float32 (2, 3), to t.npy\n");
  assert_contains(text, "stage 1 on cpu: ");
  assert_contains(text, "  reads  a b\n  nodes  scaled total\n  writes total\n");
  cr_assert_str_eq(list_folder("."), "a.npy b.npy model.xml");
}

Test(cli_commands, plan_as_json) {
  json_t *plan = cli_json("plan model.xml");
  cr_assert_eq(json_array_size(json_at(plan, "stages")), 1);
  assert_json(plan, "stages/0/backend", "'cpu'");
  assert_json(plan, "stages/0/nodes", "['scaled', 'total']");
  assert_json(plan, "stages/0/windows", "1");
  cr_assert_gt(json_string_length(json_at(plan, "stages/0/reason")), 0);
}

Test(cli_commands, plan_as_dot) {
  const char *text = cli_text("plan --dot model.xml");
  assert_contains(text, "digraph \"blend\" {\n");
  assert_contains(text, "\\nscaled\\ntotal\"");
  assert_contains(text, "  \"a\" -> 1;\n  \"b\" -> 1;\n  1 -> \"total\";\n}\n");
}

Test(cli_commands, plan_needs_no_data) {
  write_text("g.xml", "<graph><input name='x' dtype='int16' shape='rows, 4096'/>"
                      "<output name='y' expr='x > 0'/></graph>");
  json_t *plan = cli_json("plan g.xml -p rows=10000000 --threads 1");
  assert_json(plan, "outputs/0/dtype", "'bool'");
  assert_json(plan, "outputs/0/shape", "[10000000, 4096]");
  assert_json(plan, "stages/0/threads", "1");
  cr_assert_gt(number_at(plan, "stages/0/windows"), 1);
  assert_contains(cli_text("plan -e 'x + 1'"), ", assumed\n");
}

Test(cli_commands, names_stay_text) {
  write_text("g.xml", "<graph name='é &quot;]; x\\ &amp;lt;&#10;'><input name='a' file='a.npy'/>"
                      "<output name='y' expr='-a'/></graph>");
  cr_assert_str_eq(json_string_value(json_at(cli_json("plan g.xml"), "graph")),
                   "é \"]; x\\ &lt;\n");
  assert_contains(cli_text("plan g.xml --dot"), "digraph \"é \\\"]; x\\\\ &amp;lt;\\n\" {\n");
}

Test(cli_commands, bytes_that_are_not_text_are_spelled_out) {
#define ODD_NAME "é\xff\x1b\xed\xa0\x80.npy"
  const char *spelled = "é\\xff\\x1b\\xed\\xa0\\x80.npy";
  cr_assert(rename("a.npy", ODD_NAME) == 0);
  json_t *plan = cli_json("plan model.xml -i a=" ODD_NAME);
  cr_assert_str_eq(json_string_value(json_at(plan, "inputs/0/file")), spelled);
  assert_contains(cli_text("show " ODD_NAME), spelled);
  assert_contains(cli_refusal(1, "show no" ODD_NAME), spelled);
}

Test(cli_commands, bench_counts_bytes_and_writes_nothing) {
  json_t *bench = cli_json("bench model.xml -o total=t.npy");
  assert_json(bench, "read_bytes", "48");
  assert_json(bench, "written_bytes", "24");
  assert_json(bench, "threads", "1");
  cr_assert_gt(number_at(bench, "first_ms"), 0);
  cr_assert_float_eq(number_at(bench, "gb_per_s") * number_at(bench, "warm_ms"), 72e-6, 1e-12);
  cr_assert_float_eq(number_at(bench, "limit_gb_per_s") * number_at(bench, "limit_ms"), 72e-6,
                     1e-12);
  cr_assert_not(file_exists("t.npy"));
}

Test(cli_commands, bench_as_text_on_random_data) {
  write_text("g.xml", "<graph><input name='x' dtype='float64' shape='n'/>"
                      "<output name='y' expr='float32(x)'/></graph>");
  const char *text = cli_text("bench g.xml --random -p n=1048576");
  assert_contains(text, "reads 8 MiB and writes 4 MiB");
  assert_contains(text, "% of the limit\n");
}

/* The fault's operand shows that the buffer held the file's values, read as the graph says. */
Test(cli_commands, bench_runs_on_the_values_in_the_files) {
  write_file("x.bin", (uint8_t[]){0xff, 0, 1, 0x30, 0x39}, 5);
  write_text("g.xml", "<graph><param name='width' value='2'/>"
                      "<input name='x' format='raw' dtype='uint16' shape='n, width' offset='1'"
                      " byteorder='big' file='x.bin'/><output name='y' expr='x * 6'/></graph>");
  assert_contains(cli_refusal(1, "bench g.xml"), "12345");
  assert_json(cli_json("bench g.xml --nodata x=12345"), "read_bytes", "4");
}

Test(cli_commands, show_a_tensor_file) {
  write_npy_header("f.npy", 1, "{'descr': '>i2', 'fortran_order': True, 'shape': (3, 4)}", cli_a,
                   24);
  assert_contains(cli_text("show f.npy"), "f.npy: int16 (3, 4)\n  format: npy\n");
  json_t *tensor = json_at(cli_json("show f.npy"), "tensors/0");
  assert_json(tensor, "shape", "[3, 4]");
  assert_json(tensor, "tags", "{'order': 'Fortran', 'byteorder': 'big'}");
}

Test(cli_commands, show_a_graph_file) {
  cr_assert(remove("a.npy") == 0);
  cr_assert_str_eq(cli_text("show model.xml"), "graph blend\n"
                                               "  input  a file=\"a.npy\"\n"
                                               "  input  b file=\"b.npy\"\n"
                                               "  param  gain value=\"2\"\n"
                                               "  output total\n");
  assert_json(cli_json("show model.xml"), "params", "[{'name': 'gain', 'value': '2'}]");
}

Test(cli_commands, devices_sees_only_the_allowed_cpus) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  cr_assert(sched_setaffinity(0, sizeof one, &one) == 0);
  json_t *devices = cli_json("devices");
  assert_json(entry_named(json_at(devices, "backends"), "cpu"), "present", "true");
  assert_json(devices, "machine/cpus", "1");
  assert_json(devices, "machine/threads", "1");
  assert_contains(cli_text("devices"), "1 core, 1 CPU\n");
}

Test(cli_commands, ops_lists_parameters_types_and_aliases) {
  json_t *ops = json_at(cli_json("ops"), "ops");
  assert_json(entry_named(ops, "get_bits"), "parameters", "'x, pos, len, signed=False'");
  assert_json(entry_named(ops, "add"), "types", "['bool', 'integer', 'float', 'complex']");
  assert_json(entry_named(ops, "arctan2"), "aliases", "['atan2']");
  const char *text = cli_text("ops");
  for (size_t i = 0; i < json_array_size(ops); i++) {
    const char *name = json_string_value(json_at(json_array_get(ops, i), "name"));
    assert_contains(text, test_printf("\n  %s(", name));
  }
}

Test(cli_commands, help_and_the_docs_name_every_command_and_option) {
  const char *help = cli_text("model.xml --help"), *name;
  const char *docs = read_file(GRAPHRUN_SOURCE_DIR "/docs/command-line.md", nullptr);
  json_t *all = cli_json("help"), *unused;
  cr_assert_str_eq(cli_text("-h"), help);
  json_object_foreach(json_at(all, "commands"), name, unused) {
    assert_contains(help, test_printf("\n  %s ", name));
    assert_contains(docs, test_printf("| `%s", name));
  }
  json_object_foreach(json_at(all, "options"), name, unused) {
    assert_contains(help, test_printf(" --%s", name));
    assert_contains(docs, test_printf("`--%s", name));
  }
}

Test(cli_commands, version) {
  cr_assert_str_eq(cli_text("--version"), "graphrun " GRAPHRUN_VERSION "\n");
  assert_json(cli_json("version"), "version", "'" GRAPHRUN_VERSION "'");
}
