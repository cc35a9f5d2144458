/* Bad usage and bad input: one message, the right status, and no output touched. */
#include "tests/test_cli.h"

TestSuite(cli_errors, .init = cli_enter, .fini = scratch_leave);

Test(cli_errors, bad_usage) {
  static const char *const cases[][2] = {
      {"", "needs a graph file, or -e"},
      {"plan", "plan needs a graph file"},
      {"show", "show needs a file"},
      {"plna model.xml", "unknown command 'plna'; did you mean 'plan'?"},
      {"device", "did you mean 'devices'?"},
      {"frobnicate", "'frobnicate' is neither a command nor a file"},
      {"absent.xml", "absent.xml"},
      {"model.xml a=a.npy", "unexpected argument 'a=a.npy'"},
      {"ops add", "unexpected argument 'add'"},
      {"model.xml -e a", "not both"},
      {"-e ''", "--expr takes statements"},
      {"model.xml --treads=2", "unknown option '--treads'; did you mean '--threads'?"},
      {"model.xml --frobnicate", "unknown option '--frobnicate'; see"},
      {"model.xml -x", "unknown option '-x'"},
      {"model.xml --json=yes", "--json takes no value"},
      {"model.xml -i", "--input takes NAME=FILE"},
      {"model.xml -i a.npy", "takes NAME=FILE, not 'a.npy'"},
      {"model.xml -o total=", "takes NAME=FILE, not 'total='"},
      {"model.xml -p =1", "takes NAME=VALUE, not '=1'"},
      {"model.xml -i a=a.npy -i b=b.npy -i a=b.npy", "input 'a' is given twice"},
      {"model.xml -i c=a.npy", "'c'"},
      {"model.xml -o totl=t.npy", "did you mean 'total'?"},
      {"model.xml -p gian=1", "did you mean 'gain'?"},
      {"model.xml -p gain=lots", "lots"},
      {"model.xml --nodata nobody=0", "nobody"},
      {"model.xml --threads 0", "from 1 to 4096, not '0'"},
      {"model.xml --threads 2x", "not '2x'"},
      {"model.xml --threads 4294967297", "not '4294967297'"},
      {"model.xml --memory 12Q", "not '12Q'"},
      {"model.xml --memory -1G", "not '-1G'"},
      {"model.xml --memory 1e30", "not '1e30'"},
      {"model.xml --random=-1", "--random takes a whole number"},
      {"model.xml --compile later", "auto, wait or off, not 'later'"},
      {"model.xml --overflow clamp", "clamp"},
      {"model.xml --backend abacus", "abacus"},
      {"model.xml --window 0:1,0:1,0:1", "window"},
      {"model.xml --dot", "--dot does not apply to run"},
      {"ops --threads 2", "--threads does not apply to ops"},
      {"plan model.xml --dot --json", "not both"},
      {"-e 'a + x' -i a=a.npy", "input 'x' has no data: give it -i x=FILE"},
      {"bench -e 'x + 1'", "or try --random"},
      {"-e 'a +' -i a=a.npy", "result"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    assert_contains(cli_refusal(2, cases[i][0]), cases[i][1]);
  cr_assert_str_eq(list_folder("."), "a.npy b.npy model.xml");
}

/* Runs a graph whose fourth line is given. Of its two outputs, one has a file from before. */
static const char *refusal_of(int status, const char *fourth_line) {
  write_text("bad.xml", test_printf("<graph>\n"
                                    "<input name='a' file='a.npy'/>\n"
                                    "<output name='fine' expr='a + 1' file='old.npy'/>\n"
                                    "%s\n"
                                    "<output name='last' expr='culprit' file='new.npy'/>\n"
                                    "</graph>\n",
                                    fourth_line));
  write_text("old.npy", "from before");
  const char *folder = list_folder(".");
  const char *message = cli_refusal(status, "bad.xml");
  cr_assert_str_eq(list_folder("."), folder);
  cr_assert_str_eq(read_file("old.npy", nullptr), "from before");
  return message;
}

static void assert_blames_culprit(int status, const char *fourth_line, const char *cause) {
  const char *message = refusal_of(status, fourth_line);
  assert_contains(message, "bad.xml:4: ");
  assert_contains(message, "'culprit'");
  assert_contains(message, cause);
}

Test(cli_errors, broken_xml) {
  assert_contains(refusal_of(2, "<node name='culprit' expr=a/>"), "bad.xml:4: ");
}

Test(cli_errors, unknown_op) {
  assert_blames_culprit(2, "<node name='culprit' op='mulitply' inputs='a a'/>", "'multiply'");
}

Test(cli_errors, unknown_name) {
  assert_blames_culprit(2, "<node name='culprit' expr='a + fien'/>", "did you mean 'fine'?");
}

Test(cli_errors, cycle) {
  assert_blames_culprit(2, "<node name='culprit' expr='other'/><node name='other' expr='culprit'/>",
                        "other");
}

Test(cli_errors, shapes_that_do_not_broadcast) {
  assert_blames_culprit(2, "<node name='culprit' expr='a + a[:, :2]'/>", "(2, 2)");
}

Test(cli_errors, bit_op_on_floats) {
  assert_blames_culprit(2, "<node name='culprit' op='bitwise_or' inputs='a a'/>", "float32");
}

Test(cli_errors, overflow) {
  assert_blames_culprit(1, "<node name='culprit' expr='uint8(a) * 50'/>", "uint8");
}

Test(cli_errors, missing_data_file) {
  assert_blames_culprit(1, "<input name='culprit' file='absent.npy'/>", "absent.npy");
}

Test(cli_errors, short_data_file) {
  write_npy("short.npy", "<f4", "(2, 3)", cli_b, sizeof cli_b - 1);
  assert_blames_culprit(1, "<input name='culprit' file='short.npy'/>", "short.npy");
}

Test(cli_errors, full_disk) {
  limit_file_size(4096);
  const char *message = refusal_of(1, "<node name='culprit' expr='arange(10000)'/>");
  assert_contains(message, "bad.xml:5: output 'last'");
  assert_contains(message, "new.npy");
}

Test(cli_errors, a_failed_plan_prints_no_part_of_itself) {
  assert_contains(cli_refusal(1, "plan model.xml --json -i a=absent.npy"), "absent.npy");
  assert_contains(cli_refusal(1, "show absent.npy --json"), "absent.npy");
}
