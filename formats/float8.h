/* Floats of 8 bits are no type of ours, so they are read as float32, which holds each exactly. */
#pragma once

#include "core/tensor_io.h"

typedef struct Float8 Float8;

/* By its name in safetensors, such as "F8_E4M3". Null if there is none. */
const Float8 *float8_named(const char *name);

/* Takes over a source of uint8, even on failure, which gives null. So does a null source. */
Source *float8_source(Source *bytes, const Float8 *type, Error *error);
