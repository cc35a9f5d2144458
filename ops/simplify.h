/* Rewrites that keep every bit of a result. */
#pragma once

#include "ops/program.h"

/* Puts a primitive's operands in a standard order, and returns a cheaper value that equals it, or
 * NO_VALUE. */
ValueId simplify_primitive(Program *program, Value *value);
