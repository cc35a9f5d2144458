/* The command, with each of its allocations and system calls failed in turn. It runs in a forked
 * child. What the test does meanwhile goes straight to the system, where no call is failed. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/faults/sweep.h"
#include "tests/support.h"

int command_main(int count, char **arguments);

static void enter(void) {
  scratch_enter();
  write_npy("x.npy", "|i1", "(2,)", "\3\4", 2);
}

TestSuite(command_faults, .init = enter, .fini = scratch_leave);

[[noreturn]] static void be_the_command(char **arguments, int errors) {
  int count = 0;
  while (arguments[count]) count++;
  dup2((int)syscall(SYS_openat, AT_FDCWD, "printed", O_WRONLY | O_CREAT, 0600), STDOUT_FILENO);
  dup2(errors, STDERR_FILENO);
  _exit(command_main(count, arguments));
}

/* What it prints counts only if it succeeds. */
static graphrun_status run_command(const void *arguments, graphrun_error *error) {
  const int errors = (int)syscall(SYS_memfd_create, "errors", 0);
  const pid_t child = fork();
  if (child == 0) be_the_command((char **)arguments, errors);
  int status = -1;
  waitpid(child, &status, 0);
  *error = (graphrun_error){};
  syscall(SYS_pread64, errors, error->message, sizeof error->message - 1, 0);
  syscall(SYS_close, errors);
  if (status == 0) return GRAPHRUN_OK;
  if (!WIFEXITED(status)) strcpy(error->message, "it crashed");
  syscall(SYS_unlinkat, AT_FDCWD, "printed", 0);
  return GRAPHRUN_ERROR_FILE;
}

/* It reports after its outputs are in place, and may still fail at that. */
static void sweep_command(const char **arguments) {
  sweep((Sweep){run_command, arguments, .commits_in_steps = true});
}

Test(command_faults, a_run) {
  sweep_command((const char *[]){"graphrun", "-e", "y = -x; z = x", "-i", "x=x.npy", "-o",
                                 "y=y.npy", nullptr});
}

Test(command_faults, a_plan_as_json) {
  sweep_command(
      (const char *[]){"graphrun", "plan", "-e", "-x", "-i", "x=x.npy", "--json", nullptr});
}

Test(command_faults, showing_a_file) {
  sweep_command((const char *[]){"graphrun", "show", "x.npy", nullptr});
}
