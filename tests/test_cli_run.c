/* Running a graph from the command line: bindings, options, summaries and --random. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tests/test_cli.h"

TestSuite(cli_run, .init = cli_enter, .fini = scratch_leave);

static void assert_blend(const char *path, float gain, const float *a, const float *b) {
  const float *total = read_npy(path, "<f4", "(2, 3)", 6 * sizeof *total);
  for (int i = 0; i < 6; i++) cr_assert_eq(total[i], gain * a[i] + b[i], "element %d", i);
}

Test(cli_run, an_output_without_a_file_is_summarised) {
  const char *text = cli_text("model.xml");
  assert_contains(text, "total: float32 (2, 3)\n");
  assert_contains(text, "range -6.5 to 30.5, mean 9.0416667, 0 NaN, 0 invalid\n");
  assert_contains(text, "corners 2.5, 6.25, 8");
  cr_assert_str_eq(list_folder("."), "a.npy b.npy model.xml");
}

Test(cli_run, an_output_with_a_file_is_written) {
  cr_assert_str_eq(cli_text("run model.xml -o total=t.npy"),
                   "total: float32 (2, 3), written to t.npy\n");
  assert_blend("t.npy", 2, cli_a, cli_b);
}

Test(cli_run, bindings_override_the_graph_from_any_position) {
  setenv("POSIXLY_CORRECT", "1", 1);
  cli_text("-p gain=-3 --input a=b.npy run -ib=a.npy model.xml --output=total=t.npy");
  assert_blend("t.npy", -3, cli_b, cli_a);
}

Test(cli_run, a_file_may_be_named_like_an_option) {
  cr_assert(rename("model.xml", "--json") == 0);
  assert_contains(cli_text("-- --json"), "total: float32");
}

Test(cli_run, files_in_a_graph_are_relative_to_it) {
  cr_assert(mkdir("job", 0700) == 0 && rename("a.npy", "job/a.npy") == 0);
  write_text("job/g.xml", "<graph><input name='a' file='a.npy'/><input name='b'/>"
                          "<output name='c' expr='a + b' file='c.npy'/></graph>");
  assert_contains(cli_text("job/g.xml -i b=b.npy"), "written to job/c.npy");
  assert_blend("job/c.npy", 1, cli_a, cli_b);
}

Test(cli_run, statements_take_params_and_may_be_split) {
  json_t *report =
      cli_json("-e '_s = k * a' -e 'c = _s + b' -p k=4 -i a=a.npy -i b=b.npy -o c=c.npy");
  cr_assert_eq(json_array_size(json_at(report, "outputs")), 1);
  assert_blend("c.npy", 4, cli_a, cli_b);
}

Test(cli_run, a_bare_expression_is_called_result) {
  assert_contains(cli_text("-e 'max(b)' -i b=b.npy"), "result: float32 ()\n  value 20.5\n");
}

Test(cli_run, json_holds_the_summary) {
  json_t *output = json_at(cli_json("model.xml"), "outputs/0");
  assert_json(output, "name", "'total'");
  assert_json(output, "dtype", "'float32'");
  assert_json(output, "shape", "[2, 3]");
  assert_json(output, "file", "null");
  assert_json(output, "minimum", "-6.5");
  assert_json(output, "maximum", "30.5");
  assert_json(output, "corners/3", "13.5");
  cr_assert_float_eq(number_at(output, "mean"), 54.25 / 6, 1e-12);
}

Test(cli_run, json_spells_what_it_cannot_hold) {
  json_t *report = cli_json("-e 'x = a / b; y = b * nan; z = ~uint64(a); t = a > 3' "
                            "-i a=a.npy -i b=b.npy");
  assert_json(report, "outputs/0/maximum", "'inf'");
  assert_json(report, "outputs/1/mean", "'nan'");
  assert_json(report, "outputs/1/nan_count", "6");
  assert_json(report, "outputs/2/maximum", "'18446744073709551614'");
  assert_json(report, "outputs/3/corners", "[false, false, true, true]");
}

Test(cli_run, an_extract_reports_its_real_length) {
  assert_json(cli_json("-e 'extract(a > 4, a)' -i a=a.npy"), "outputs/0/shape", "[2]");
  assert_contains(cli_text("-e 'extract(a > 4, a)' -i a=a.npy -o result=r.npy"), "float32 (2,)");
}

Test(cli_run, quiet_prints_nothing) {
  const Outcome outcome = cli_run("-e 'c = a + x; d = a' -i a=a.npy -i x=b.npy -o c=c.npy --quiet");
  cr_assert(outcome.status == 0 && !*outcome.out && !*outcome.err);
  assert_blend("c.npy", 1, cli_a, cli_b);
}

Test(cli_run, window_writes_only_its_part) {
  cli_text("model.xml --window '1:2, 1:' -o total=t.npy");
  const float expected[] = {30.5f, 13.5f};
  cr_assert_arr_eq(read_npy("t.npy", "<f4", "(1, 2)", sizeof expected), expected, sizeof expected);
}

Test(cli_run, nodata_is_set_and_removed) {
  write_text("g.xml", "<graph><input name='a' file='a.npy' nodata='1'/>"
                      "<output name='total' expr='sum(a)'/></graph>");
  cr_assert_eq(number_at(cli_json("g.xml"), "outputs/0/mean"), 20);
  cr_assert_eq(number_at(cli_json("g.xml --nodata a=6"), "outputs/0/mean"), 15);
  cr_assert_eq(number_at(cli_json("g.xml --nodata a=none"), "outputs/0/mean"), 21);
  assert_json(cli_json("model.xml --nodata b=0"), "outputs/0/invalid_count", "1");
}

Test(cli_run, overflow_modes) {
  write_npy("x.npy", "|u1", "(2,)", (uint8_t[]){5, 200}, 2);
  write_npy("y.npy", "|u1", "(2,)", (uint8_t[]){10, 100}, 2);
#define DIFFERENCE "-e 'x - y' -i x=x.npy -i y=y.npy"
  assert_contains(cli_refusal(1, DIFFERENCE), "uint8");
  assert_json(cli_json(DIFFERENCE " --overflow wrap"), "outputs/0/corners", "[251, 100]");
  assert_json(cli_json(DIFFERENCE " --overflow saturate"), "outputs/0/corners", "[0, 100]");
}

Test(cli_run, options_about_speed_leave_the_answer_alone) {
  const char *options[] = {"--backend cpu",  "--backend cuda,cpu", "--threads 1",   "--threads 3",
                           "--memory 64M",   "--memory 1.5GiB",    "--memory 80mb", "--compile off",
                           "--compile auto", "--compile wait"};
  char *here = test_alloc(4096);
  cr_assert(realpath(".", here));
  setenv("XDG_CACHE_HOME", here, 1);
  for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
    cli_text(test_printf("model.xml -o total=%zu.npy %s", i, options[i]));
    assert_blend(test_printf("%zu.npy", i), 2, cli_a, cli_b);
  }
}

/* ---- --random -------------------------------------------------------------------------------- */

static void write_copy_graph(const char *dtype) {
  write_text("copy.xml", test_printf("<graph><input name='x' dtype='%s' shape='rows, 100'/>"
                                     "<output name='y' expr='x'/></graph>",
                                     dtype));
}

static json_t *random_summary(const char *dtype) {
  write_copy_graph(dtype);
  return json_at(cli_json("copy.xml --random -p rows=500"), "outputs/0");
}

Test(cli_run, random_floats_fill_the_unit_interval) {
  const char *dtypes[] = {"float16", "bfloat16", "float32", "float64"};
  for (size_t i = 0; i < sizeof dtypes / sizeof *dtypes; i++) {
    json_t *summary = random_summary(dtypes[i]);
    const double low = number_at(summary, "minimum"), high = number_at(summary, "maximum");
    cr_assert(low >= 0 && low < 0.01 && high > 0.99 && high < 1, "%s", dtypes[i]);
    cr_assert_float_eq(number_at(summary, "mean"), 0.5, 0.01, "%s", dtypes[i]);
  }
}

Test(cli_run, random_integers_are_digits) {
  for (int bits = 8; bits <= 64; bits *= 2)
    for (int is_unsigned = 0; is_unsigned < 2; is_unsigned++) {
      json_t *summary = random_summary(test_printf("%sint%d", is_unsigned ? "u" : "", bits));
      assert_json(summary, "minimum", "0");
      assert_json(summary, "maximum", "9");
      cr_assert_float_eq(number_at(summary, "mean"), 4.5, 0.1);
    }
}

Test(cli_run, random_bools_and_complex_numbers) {
  const double mean_distance_in_unit_square = (sqrt(2) + asinh(1)) / 3;
  cr_assert_float_eq(number_at(random_summary("bool"), "mean"), 0.5, 0.01);
  cr_assert_float_eq(number_at(random_summary("complex64"), "mean"), mean_distance_in_unit_square,
                     0.01);
  cr_assert_float_eq(number_at(random_summary("complex128"), "mean"), mean_distance_in_unit_square,
                     0.01);
}

Test(cli_run, random_data_depends_on_the_seed_and_not_on_threads) {
  enum { BYTES = 30000 * 100 * sizeof(float) };
  const char *options[] = {"--random=7 --threads 1", "--random=7 --threads 2", "--random=8"};
  const void *data[3];
  write_copy_graph("float32");
  for (int i = 0; i < 3; i++) {
    cli_text(test_printf("copy.xml -p rows=30000 -o y=%d.npy %s", i, options[i]));
    data[i] = read_npy(test_printf("%d.npy", i), "<f4", "(30000, 100)", BYTES);
  }
  cr_assert(memcmp(data[0], data[1], BYTES) == 0);
  cr_assert(memcmp(data[0], data[2], BYTES) != 0);
}

Test(cli_run, random_inputs_differ_from_each_other) {
  cr_assert_float_eq(number_at(cli_json("-e 'x > y' --random"), "outputs/0/mean"), 0.5, 0.05);
}

Test(cli_run, random_leaves_bound_inputs_and_says_what_it_assumed) {
  write_text("g.xml", "<graph><input name='a' shape='rows, cols' file='a.npy'/>"
                      "<input name='noise' shape='rows, cols'/>"
                      "<output name='y' expr='sum(floor(float64(a) + noise))'/></graph>");
  const Outcome outcome = cli_run("g.xml --random");
  cr_assert_str_eq(outcome.err, "graphrun: noise is random: float32 (2, 3) for rows, cols\n");
  assert_contains(outcome.out, "value 21");
}

Test(cli_run, random_data_larger_than_memory_is_refused) {
  write_copy_graph("float64");
  assert_contains(cli_refusal(1, "copy.xml --random -p rows=1000000000000"), "not enough memory");
}
