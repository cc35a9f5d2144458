/* Finds the OpenCL devices, and asks what each can do. These are two of the driver's functions. */
#pragma once

#include "backends/device/driver.h"

bool opencl_may_have_gpu(void);
/* A device's handle is its cl_device_id. */
int opencl_discover(Device *devices, int room, Label *absence);

/* OpenCL does not say how fast a device is, so each is taken for a weak one. */
#define OPENCL_GPU_WORTH {10, 1}
