#include "cli/ranks.h"

#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"

/* Open MPI takes a fifth of a second to look for networks, which ranks on one host do not need. */
static void prefer_shared_memory(void) {
  const char *all = getenv("OMPI_COMM_WORLD_SIZE"), *here = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
  if (!all || !here || strcmp(all, here) != 0 || getenv("OMPI_MCA_pml") || getenv("OMPI_MCA_btl") ||
      getenv("OMPI_MCA_mtl"))
    return;
  setenv("OMPI_MCA_pml", "ob1", /*overwrite=*/0);
  setenv("OMPI_MCA_btl", "self,vader", /*overwrite=*/0);
}

bool join_ranks(Arguments *arguments, char **argv, graphrun_ranks **ranks, Error *error) {
  if (arguments->no_mpi || !(arguments->command->options & RANK_OPTIONS)) return true;
  prefer_shared_memory();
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
    arguments->trace = nullptr;
  }
  return joined;
}

bool all_succeeded(const graphrun_ranks *ranks, bool succeeded, Error *error) {
  if (succeeded) error->status = GRAPHRUN_OK;
  return graphrun_ranks_agree(ranks, error) == GRAPHRUN_OK;
}
