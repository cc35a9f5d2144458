/* Tensors of other libraries, through `__dlpack__`. */
#pragma once

#include "python/operand.h"

/* As operand_bind. */
bool dlpack_bind(Operand *operand, Role role, Stream *stream, graphrun_tensor *tensor);

bool dlpack_init(void);
bool dlpack_is_offered(PyObject *object);
