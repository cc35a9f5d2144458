/* PyTorch's tensors, through DLPack's table of C functions. That describes one in a fraction of a
 * microsecond, where `__dlpack__` takes up to twenty. */
#pragma once

#include "python/dlpack_abi.h"
#include "python/operand.h"

bool exchange_is_offered(PyObject *object);
/* Describes data that is ready for the stream, until the object is next used. A stream that is not
 * yet chosen becomes the producer's current one. False, with no exception, if it cannot. */
bool exchange_view(PyObject *object, Stream *stream, DlTensor *tensor);

bool exchange_init(void);
/* Whether it is a tensor of PyTorch's with a negation pending, which DLPack silently drops. */
bool is_lazily_negated(PyObject *object);
