/* Interval arithmetic on integers and bools. */
#pragma once

#include "ops/program.h"

Interval range_of_dtype(Dtype dtype);
bool range_fits(Interval range, Dtype dtype);
bool range_has(Interval range, Wide value);
Interval range_hull(Interval a, Interval b);

/* What ADD, SUBTRACT or MULTIPLY would give if nothing wrapped. */
Interval range_combine(Primitive primitive, Interval a, Interval b);

/* What a new value can be, given its operands. */
Interval range_infer(const Program *program, const Value *value);
