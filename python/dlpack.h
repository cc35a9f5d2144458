/* Tensors of other libraries, through `__dlpack__`. */
#pragma once

#include "python/operand.h"

/* As operand_bind. */
bool dlpack_bind(Operand *operand, Role role, void *stream, graphrun_tensor *tensor);
