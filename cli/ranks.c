#include "cli/ranks.h"

#include <stdlib.h>

#include "cli/commands.h"

bool join_ranks(Arguments *arguments, char **argv, graphrun_ranks **ranks, Error *error) {
  if (arguments->no_mpi || !(arguments->command->options & RANK_OPTIONS)) return true;
  char *words;
  size_t size;
  FILE *purpose = allocated(open_memstream(&words, &size));
  while (*++argv) fprintf(purpose, "%s%c", *argv, '\0');
  fclose(purpose);
  const bool joined = graphrun_ranks_join(words, size, ranks, error) == GRAPHRUN_OK;
  free(words);
  arguments->options.ranks = *ranks;
  if (graphrun_ranks_number(*ranks) > 0) {
    arguments->quiet = true;
    arguments->trace = NULL;
  }
  return joined;
}

bool all_succeeded(const graphrun_ranks *ranks, bool succeeded, Error *error) {
  if (succeeded) error->status = GRAPHRUN_OK;
  return graphrun_ranks_agree(ranks, error) == GRAPHRUN_OK;
}
