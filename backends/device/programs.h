/* Compiled kernels: first those that this process has loaded, then the cache on disk, and only then
 * the driver's compiler. */
#pragma once

#include "backends/device/driver.h"

/* Null on failure. Each that is taken must be returned. */
DeviceProgram *program_take(const Device *device, const Text *source, Error *error);
void program_return(DeviceProgram *program);
