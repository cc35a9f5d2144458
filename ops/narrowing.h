/* Integer work in narrower lanes, where ranges allow: `int32(a) + int32(b)` on bytes is done in 16
 * bits and widened afterwards, if anything still wants it wide. */
#pragma once

#include "ops/program.h"

/* The same value as this primitive, computed narrower, or NO_VALUE. */
ValueId narrow_primitive(Program *program, const Value *value);
