/* The graphrun command. */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/signals.h"

static bool perform(const Arguments *arguments, Error *error) {
  Report report;
  report_open(&report);
  const bool done =
      arguments->command->perform(arguments, &report, error) && report_deliver(&report, error);
  report_close(&report);
  return done;
}

int main(int argc, char **argv) {
  /* hwloc's plugins take longer to load than a small run takes to finish. */
  setenv("HWLOC_PLUGINS_PATH", "", /*overwrite=*/0);
  signals_prepare();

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
