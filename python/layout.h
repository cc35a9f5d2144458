/* The memory order of new outputs. */
#pragma once

#include "python/numpy_api.h"

/* Describes a dense tensor of this type, all but its data, using `strides` as storage. It is in
 * Fortran order if the inputs of at least its size are, and otherwise in C order. */
void lay_out(const graphrun_type *type, const graphrun_tensor *inputs, size_t input_count,
             graphrun_tensor *output, int64_t *strides);
