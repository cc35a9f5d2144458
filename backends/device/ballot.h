/* `packbits` by warp ballot. Lowering writes a byte's eight bits out one by one; this finds them
 * again, so that each thread can compute one bit and a warp can vote four bytes together. */
#pragma once

#include "backends/device/form.h"

/* Makes a ballot the form's quick body, if the stage is such and that is no slower. */
bool ballot_try(Arena *arena, Form *form, const int64_t *words);
