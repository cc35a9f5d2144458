/* Chooses how a kernel's threads share its elements. */
#pragma once

#include "backends/device/form.h"

/* Completes a form, for the whole window that `words` describe. */
void bodies_choose(Arena *arena, Form *form, const int64_t *words);
