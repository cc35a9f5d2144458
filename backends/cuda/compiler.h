/* Compiles kernels with NVRTC, which must be loaded. An architecture is as 86 for sm_86. */
#pragma once

#include "backends/device/driver.h"

/* The compiler's version and options. */
Label nvrtc_identity(int architecture);
/* The newest that the compiler knows and the device runs, or 0. */
int nvrtc_nearest_architecture(int architecture);
/* Gives a cubin, or PTX for a device that is newer than the compiler. */
bool nvrtc_build(const char *source, int architecture, Binary *binary, Error *error);
