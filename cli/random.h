/* --random: made-up data for the inputs that have no file. */
#pragma once

#include "cli/job.h"

/* An element depends only on the seed, its input's name and type, and its index. Floats lie in
 * [0, 1). Integers are 0 to 9, so that a product of two fits even in int8. */
bool job_randomise_unbound(Job *job, const Arguments *arguments, Error *error);
