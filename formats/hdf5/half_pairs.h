/* Complex numbers that are stored as two float16, as radar products have them. */
#pragma once

#include "core/tensor_io.h"

/* A source of complex64, on one whose 4-byte elements are such pairs. It owns that one, even if it
 * fails and gives null. */
Source *widen_half_pairs(Source *pairs, Error *error);
