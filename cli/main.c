/* The graphrun command. */
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/signals.h"

static bool perform(const Arguments *arguments, Error *error) {
  Report report;
  report_open(&report);
  const bool done =
      arguments->command->perform(arguments, &report, error) && report_deliver(&report, error);
  report_close(&report);
  return done;
}

/* All the files of a run are open at once. */
static void allow_many_files(void) {
  struct rlimit files;
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

int main(int argc, char **argv) {
  if (argc > 1 && strcmp(argv[1], "--complete") == 0) return !completion_print(argc - 2, argv + 2);

  /* hwloc's plugins take longer to load than a small run takes to finish. */
  setenv("HWLOC_PLUGINS_PATH", "", /*overwrite=*/0);
  signals_prepare();
  allow_many_files();

  Arguments arguments;
  Error error;
  const bool done = arguments_parse(&arguments, argc, argv, &error) && perform(&arguments, &error);
  arguments_free(&arguments);
  if (done) return EXIT_SUCCESS;

  report_remark(error.message);
  const bool bad_usage =
      error.status == GRAPHRUN_ERROR_USAGE || error.status == GRAPHRUN_ERROR_GRAPH;
  return bad_usage ? EXIT_BAD_USAGE : EXIT_RUN_FAILED;
}
