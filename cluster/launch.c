#include "cluster/launch.h"

#include <stdlib.h>

#include "cluster/open_mpi.h"
#include "core/arithmetic.h"

/* Not SLURM_NTASKS, which a batch script has too, though it runs only once. */
static long launched_count(void) {
  static const char *const variables[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                          "SLURM_STEP_NUM_TASKS"};
  for (int i = 0; i < COUNT_OF(variables); i++) {
    const char *count = getenv(variables[i]);
    if (count) return strtol(count, nullptr, 10);
  }
  return 1;
}

static Ranks *connect_ranks(Error *error) {
#ifdef MPI_SONAME
  /* Without a PMIx server, Open MPI would abort, or make each process a world of its own. */
  if (getenv("PMIX_RANK")) return open_mpi_join(error);
  error_format(error, GRAPHRUN_ERROR_USAGE,
               "its launcher is not Open MPI's mpirun, or srun --mpi=pmix");
#else
  error_format(error, GRAPHRUN_ERROR_USAGE, "this build has no MPI, which needs libopenmpi-dev");
#endif
  return nullptr;
}

bool launch_join(Ranks **ranks, Error *error) {
  const long count = launched_count();
  *ranks = count > 1 ? connect_ranks(error) : nullptr;
  if (count <= 1 || (*ranks && (*ranks)->count == count)) return true;
  if (*ranks) {
    error_format(error, GRAPHRUN_ERROR_USAGE, "MPI knows of %d", (*ranks)->count);
    (*ranks)->methods->leave(*ranks);
    *ranks = nullptr;
  }
  error->status = GRAPHRUN_ERROR_USAGE;
  error_prefix(
      error,
      "this is one of %ld processes, and cannot reach the others (--no-mpi runs it on its own)",
      count);
  return false;
}
