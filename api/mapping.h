/* Which input files to map, where the caller allows it. */
#pragma once

#include "api/plan.h"

/* Gives a flag for each input. */
const bool *choose_mapped_inputs(Plan *plan, const Program *program);
