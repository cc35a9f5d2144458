/* Files and buffers hold other bytes than 0 and 1, so a bool input is `bytes != 0`. That test is
 * put off for as long as the bytes themselves will do: through views, `and`, `or`, `where`, `any`
 * and `all`. Bools that are only moved reach the output as they were, as in NumPy. */
#pragma once

#include "ops/program.h"

ValueId truth_of(Program *program, ValueId integer);

/* The integer of which `x` is the truth, or NO_VALUE. */
ValueId integer_behind(const Program *program, ValueId x);
/* Likewise, only if that is an input's bools, however they were moved. */
ValueId bytes_behind(const Program *program, ValueId x);

/* AND or OR of two truths as one truth, or NO_VALUE. */
ValueId merge_truths(Program *program, Primitive primitive, ValueId a, ValueId b);
