/* The command among other processes: pipes, terminals and signals. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/test_cli.h"

TestSuite(cli_process, .init = cli_enter, .fini = scratch_leave);

Test(cli_process, text_makes_way_for_a_tensor_on_standard_output) {
  const Outcome outcome = cli_run("-e 'x = a; y = sum(a)' -i a=a.npy -o x=/dev/stdout >x.npy");
  cr_assert_eq(outcome.status, 0, "%s", outcome.err);
  assert_contains(outcome.err, "value 21");
  cr_assert_arr_eq(read_npy("x.npy", "<f4", "(2, 3)", sizeof cli_a), cli_a, sizeof cli_a);
}

Test(cli_process, text_that_cannot_be_written_is_a_failure) {
  assert_contains(cli_refusal(1, "model.xml >/dev/full"), "cannot write to standard output");
}

/* Makes standard input a pipe that nobody reads, for the command to write to with ">&0". */
static void break_pipe(void) {
  int ends[2];
  cr_assert(pipe(ends) == 0 && dup2(ends[1], STDIN_FILENO) == STDIN_FILENO && close(ends[0]) == 0);
}

Test(cli_process, a_reader_may_leave_text_unread_but_not_a_tensor) {
  break_pipe();
  const Outcome outcome = cli_run("ops >&0");
  cr_assert(outcome.status == 0 && !*outcome.err);
  assert_contains(cli_refusal(1, "model.xml -o total=/dev/stdout >&0"), "Broken pipe");
}

/* A run of a trillion steps over two small files, with its standard error on a terminal. */
typedef struct LongRun {
  Child child;
  int terminal;
} LongRun;

/* What the terminal shows, up to and with `mark`. */
static const char *read_until(int terminal, const char *mark) {
  enum { ROOM = 1 << 16 };
  char *text = test_alloc(ROOM);
  for (size_t length = 0; !strstr(text, mark); length++)
    cr_assert(length + 1 < ROOM && read(terminal, text + length, 1) == 1, "no '%s' in '%s'", mark,
              text);
  return text;
}

/* Returns once the run shows its progress. */
static LongRun start_long_run(void) {
  enum { BYTES = sizeof(float) << 20 };
  write_npy("column.npy", "<f4", "(1048576, 1)", test_alloc(BYTES), BYTES);
  write_npy("row.npy", "<f4", "(1048576,)", test_alloc(BYTES), BYTES);
  write_text("old.npy", "from before");
  LongRun run = {.terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)};
  cr_assert(run.terminal >= 0 && grantpt(run.terminal) == 0 && unlockpt(run.terminal) == 0);
  run.child = cli_start(test_printf("-e 'sum(sin(c + r), axis=1)' -i c=column.npy -i r=row.npy "
                                    "-o result=old.npy --threads 2 2>%s",
                                    ptsname(run.terminal)));
  assert_contains(read_until(run.terminal, " left"), "0%");
  return run;
}

static void assert_ends_cleanly(LongRun run, const char *cause) {
  assert_contains(read_until(run.terminal, "\n"), cause);
  cr_assert_eq(cli_wait(run.child).status, 1);
  cr_assert_str_eq(read_file("old.npy", nullptr), "from before");
  cr_assert_str_eq(list_folder("."), "a.npy b.npy column.npy model.xml old.npy row.npy");
}

static void assert_signal_cancels(int number) {
  const LongRun run = start_long_run();
  cr_assert(kill(run.child.pid, number) == 0);
  assert_ends_cleanly(run, "cancelled");
}

Test(cli_process, ctrl_c_cancels) {
  assert_signal_cancels(SIGINT);
}

Test(cli_process, sigterm_cancels) {
  assert_signal_cancels(SIGTERM);
}

Test(cli_process, an_input_that_is_cut_short_meanwhile) {
  const LongRun run = start_long_run();
  cr_assert(truncate("row.npy", 0) == 0 && truncate("column.npy", 0) == 0);
  assert_ends_cleanly(run, "cut short");
}
