#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/test_cli.h"

enum { SECONDS_ALLOWED = 120 };

Child cli_start(const char *arguments) {
  const char *line = test_printf("exec \"$0\" %s", arguments);
  Child child = {.out = tmpfile(), .err = tmpfile()};
  cr_assert(child.out && child.err);
  child.pid = fork();
  cr_assert(child.pid >= 0);
  if (child.pid > 0) return child;

  dup2(fileno(child.out), STDOUT_FILENO);
  dup2(fileno(child.err), STDERR_FILENO);
  for (int number = 1; number < SIGRTMIN; number++) signal(number, SIG_DFL);
  prctl(PR_SET_PDEATHSIG, SIGKILL); /* a failed test leaves nothing running */
  alarm(SECONDS_ALLOWED);
  execl("/bin/sh", "sh", "-c", line, GRAPHRUN_COMMAND, nullptr);
  _exit(127);
}

static const char *take_capture(FILE *file) {
  const char *text = read_file(test_printf("/proc/self/fd/%d", fileno(file)), nullptr);
  fclose(file);
  return text;
}

Outcome cli_wait(Child child) {
  int status;
  cr_assert(waitpid(child.pid, &status, 0) == child.pid);
  return (Outcome){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                   take_capture(child.out), take_capture(child.err)};
}

Outcome cli_run(const char *arguments) {
  return cli_wait(cli_start(arguments));
}

const char *cli_text(const char *arguments) {
  const Outcome outcome = cli_run(arguments);
  cr_assert(outcome.status == 0, "%s: status %d: %s", arguments, outcome.status, outcome.err);
  return outcome.out;
}

/* The document lasts as long as the test. */
static json_t *parse_json(const char *text) {
  json_error_t error;
  json_t **kept = test_alloc(sizeof *kept);
  *kept = json_loads(text, JSON_DECODE_ANY, &error);
  cr_assert(*kept, "%s in %s", error.text, text);
  return *kept;
}

json_t *cli_json(const char *arguments) {
  return parse_json(cli_text(test_printf("%s --json", arguments)));
}

const char *cli_refusal(int status, const char *arguments) {
  const Outcome outcome = cli_run(arguments);
  cr_assert(outcome.status == status, "%s: status %d: %s", arguments, outcome.status, outcome.err);
  cr_assert_str_empty(outcome.out, "%s printed %s", arguments, outcome.out);
  const char *newline = strchr(outcome.err, '\n');
  cr_assert(strstr(outcome.err, "graphrun: ") == outcome.err && newline && !newline[1],
            "%s: not one message: %s", arguments, outcome.err);
  return outcome.err;
}

json_t *json_at(json_t *document, const char *path) {
  char *rest = test_printf("%s", path);
  for (const char *step; (step = strsep(&rest, "/"));)
    document = json_is_array(document) ? json_array_get(document, strtoul(step, nullptr, 10))
                                       : json_object_get(document, step);
  cr_assert(document, "there is no %s", path);
  return document;
}

double number_at(json_t *document, const char *path) {
  const json_t *number = json_at(document, path);
  cr_assert(json_is_number(number), "%s is no number", path);
  return json_number_value(number);
}

void assert_json(json_t *document, const char *path, const char *expected) {
  char *text = test_printf("%s", expected);
  for (char *quote = text; (quote = strchr(quote, '\''));) *quote = '"';
  const json_t *actual = json_at(document, path);
  cr_assert(json_equal(actual, parse_json(text)), "%s is %s, not %s", path,
            json_dumps(actual, JSON_ENCODE_ANY), text);
}

const float cli_a[6] = {1, 2, 3, 4, 5, 6}, cli_b[6] = {0.5f, -10.5f, 0.25f, 0, 20.5f, 1.5f};

void cli_enter(void) {
  scratch_enter();
  write_npy("a.npy", "<f4", "(2, 3)", cli_a, sizeof cli_a);
  write_npy("b.npy", "<f4", "(2, 3)", cli_b, sizeof cli_b);
  write_text("model.xml", "<graph name='blend'>\n"
                          "  <input name='a' file='a.npy'/>\n"
                          "  <input name='b' file='b.npy'/>\n"
                          "  <param name='gain' value='2'/>\n"
                          "  <node name='scaled' expr='gain * a'/>\n"
                          "  <output name='total' op='add' inputs='scaled b'/>\n"
                          "</graph>\n");
}
