/* graphrun.DeviceArray: a new output on a CUDA device, which other libraries take by DLPack. */
#pragma once

#include "python/dlpack_abi.h"
#include "python/operand.h"

bool device_array_add_to_module(PyObject *module);
bool is_device_array(PyObject *object);

/* Allocates what `tensor` lays out without gaps, on its device, and sets its data. */
PyObject *device_array_new(graphrun_tensor *tensor, void *stream);
/* The tensor of one that only the call's stream has touched; null for any other object. */
const DlTensor *device_array_in_stream(PyObject *object, Stream *stream);
/* Cuts an array of rank 1 short, and returns a new reference to it. */
PyObject *device_array_trim(PyObject *array, int64_t length);
