/* The graphrun command. */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/ranks.h"
#include "cli/signals.h"

static bool perform(const Arguments *arguments, Error *error) {
  Report report;
  report_open(&report);
  const bool speaks = graphrun_ranks_number(arguments->options.ranks) == 0;
  const bool done = arguments->command->perform(arguments, &report, error) &&
                    (!speaks || report_deliver(&report, error));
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

/* A report that lacked a member would otherwise pass for a whole one. */
static void *allocate_for_json(size_t size) {
  return allocated(malloc(size));
}

int main(int argc, char **argv) {
  if (argc > 1 && strcmp(argv[1], "--complete") == 0) return !completion_print(argc - 2, argv + 2);

  /* hwloc's plugins take longer to load than a small run takes to finish. */
  setenv("HWLOC_PLUGINS_PATH", "", /*overwrite=*/0);
  json_set_alloc_funcs(allocate_for_json, free);
  signals_prepare();
  allow_many_files();

  Arguments arguments;
  Error error;
  graphrun_ranks *ranks = nullptr;
  const bool started = arguments_parse(&arguments, argc, argv, &error) &&
                       join_ranks(&arguments, argv, &ranks, &error);
  const bool done = started && all_succeeded(ranks, perform(&arguments, &error), &error);
  arguments_free(&arguments);
  /* Before leaving, since a launcher ends all the ranks once one has failed. */
  if (!done && graphrun_ranks_number(ranks) == 0) report_remark(error.message);
  graphrun_ranks_leave(ranks);
  if (done) return EXIT_SUCCESS;

  const bool bad_usage =
      error.status == GRAPHRUN_ERROR_USAGE || error.status == GRAPHRUN_ERROR_GRAPH;
  return bad_usage ? EXIT_BAD_USAGE : EXIT_RUN_FAILED;
}
