/* The source of a device kernel, in any dialect. Extents, strides and most constants are arguments,
 * so one kernel serves every size and every value of a param. */
#pragma once

#include "backends/device/form.h"

Text kernel_source(Arena *arena, const Form *form, const Device *device);
