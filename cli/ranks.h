/* The command under mpirun or srun, where the first rank speaks for all. */
#pragma once

#include "cli/arguments.h"

/* Gives null unless the command is one that ranks share. Otherwise puts them in the options too,
 * and leaves progress and the trace to the first. */
bool join_ranks(Arguments *arguments, char **argv, graphrun_ranks **ranks, Error *error);

/* Whether a step succeeded on every rank. `ranks` may be null. */
bool all_succeeded(const graphrun_ranks *ranks, bool succeeded, Error *error);
