/* Whether mpirun or srun has started this process as one of several. */
#pragma once

#include "cluster/ranks.h"

/* Gives the ranks to leave, without their shares of the machine; or null for a process on its own.
 * Fails if it is one of several that cannot reach each other. */
bool launch_join(Ranks **ranks, Error *error);
