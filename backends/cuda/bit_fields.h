/* Lowering spells bit fields as shifts and masks. This finds them again, for PTX's bfe and bfi. */
#pragma once

#include "backends/emitter.h"

/* Declares the instruction's variable if it completes a field, and says whether it did. The shifts
 * and masks before it are left for the compiler to drop. */
bool emit_bit_field(Text *text, const Stage *stage, int instruction);
