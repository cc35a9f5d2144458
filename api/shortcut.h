/* The commonest run is on separate buffers, placed and laid out just as last time. Recognising that
 * takes half as long as binding them afresh, which is much of a small run. */
#pragma once

#include "api/binding.h"

enum { SHORTCUT_TENSORS = 16 };

/* Offers a binding that has passed every check, for later runs to be compared with. */
void shortcut_remember(const Binding *binding);
/* The remembered variant, with `endpoints` filled in; null if anything differs or might overlap. */
Variant *shortcut_bind(const Plan *plan, const graphrun_tensor *inputs,
                       const graphrun_tensor *outputs, Endpoint endpoints[SHORTCUT_TENSORS]);
