/* Ranks through Open MPI, which is loaded on first use. */
#pragma once

#include "cluster/ranks.h"

/* Starts MPI, unless the program has; then leaving does not end it either. Null on failure. */
Ranks *open_mpi_join(Error *error);
