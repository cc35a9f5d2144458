#include "cli/signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "cli/failure.h"

static atomic_bool stop_requested;

/* Reading a mapped file past its new end. Several workers may get here, and only one speaks. */
static void on_bus_error(int) {
  static const char message[] = "graphrun: an input was cut short while it was being read\n";
  static atomic_flag reported = ATOMIC_FLAG_INIT;
  while (atomic_flag_test_and_set(&reported)) pause();
  const ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
  (void)written;
  _exit(EXIT_RUN_FAILED);
}

static void on_stop(int) {
  stop_requested = true;
}

void signals_prepare(void) {
  sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_bus_error}, nullptr);
  /* The write then fails instead, and the message can name the file. */
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
}

static void defer_stop(int number) {
  struct sigaction inherited;
  sigaction(number, nullptr, &inherited);
  if (inherited.sa_handler == SIG_IGN) return; /* as under nohup */
  sigaction(number, &(struct sigaction){.sa_handler = on_stop, .sa_flags = (int)SA_RESETHAND},
            nullptr);
}

void signals_defer_stop(void) {
  defer_stop(SIGINT);
  defer_stop(SIGTERM);
  defer_stop(SIGHUP);
}

bool signals_stop_requested(void) {
  return stop_requested;
}
