/* What a stage asks of a device, if it is to give the CPU's bits, and of the device's compiler. */
#pragma once

#include "backends/device/driver.h"

Capability primitive_needs(Primitive primitive, Dtype from);
Capability cast_needs(Dtype from, Dtype to);
Capability stage_needs(const Stage *stage);

/* Names the first of them. */
const char *capability_name(Capability capabilities);

/* Roughly how many machine instructions one element takes. */
int64_t stage_length(const Stage *stage);
int stage_routines(const Stage *stage);
