/* Copies on the host. */
#pragma once

#include "core/shape.h"

/* Between two strided views of one shape, whose elements have `size` bytes. */
void copy_view(const Shape *shape, char *to, const int64_t *to_strides, char *from,
               const int64_t *from_strides, int64_t size);
