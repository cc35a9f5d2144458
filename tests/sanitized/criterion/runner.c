/* Runs each test, or the one named, in a process of its own. */
#include <spawn.h>
#include <stdarg.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/sanitized/criterion/criterion.h"

enum { MOST_TESTS = 64 };

typedef struct Entry {
  const Suite *suite;
  const char *name;
  void (*test)(void);
} Entry;

static Entry entries[MOST_TESTS];
static int entry_count;

void add_test(const Suite *suite, const char *name, void (*test)(void)) {
  cr_assert(entry_count < MOST_TESTS);
  entries[entry_count++] = (Entry){suite, name, test};
}

void end_test(int status, const char *file, int line, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fprintf(stderr, "%s:%d: ", file, line);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  exit(status);
}

[[noreturn]] static void run_here(const Entry *entry) {
  alarm(entry->suite->timeout);
  entry->suite->init();
  atexit(entry->suite->fini);
  entry->test();
  exit(EXIT_SUCCESS);
}

/* Not in a mere fork, where the library would use no threads. */
static bool run_apart(const Entry *entry) {
  const char *const arguments[] = {"/proc/self/exe", entry->name, nullptr};
  pid_t child;
  int status;
  cr_assert(posix_spawn(&child, *arguments, nullptr, nullptr, (char **)arguments, environ) == 0 &&
            waitpid(child, &status, 0) == child);
  const bool skipped = WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIPPED;
  fprintf(stderr, "[%s] %s\n", skipped ? "SKIP" : status ? "FAIL" : "PASS", entry->name);
  return skipped || status == 0;
}

int main(int count, char **arguments) {
  bool passed = count < 2;
  for (const Entry *entry = entries; entry < entries + entry_count; entry++)
    if (count < 2)
      passed &= run_apart(entry);
    else if (strcmp(arguments[1], entry->name) == 0)
      run_here(entry);
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
