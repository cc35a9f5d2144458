/* Long work that depends on nothing but one byte is done for all 256 of them, and then looked up.
 */
#pragma once

#include "graph/stage.h"

/* The stage with such work as INSTRUCTION_LOOK_UP, with gathers by the byte itself, and without a
 * fault that no byte can cause. The tables come from the loops that would have done the work, so no
 * bit changes. */
const Stage *tabulate(Arena *arena, const Stage *stage, const Loops *loops);
