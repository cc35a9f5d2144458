#include "python/dlpack.h"

#include "python/dlpack_abi.h"
#include "python/objects.h"

static graphrun_dtype dtype_from_dlpack(DlType type) {
  for (graphrun_dtype dtype = GRAPHRUN_BOOL; dtype <= GRAPHRUN_COMPLEX128; dtype++) {
    const DlType known = dlpack_type_of(dtype);
    if (memcmp(&known, &type, sizeof type) == 0) return dtype;
  }
  return GRAPHRUN_NO_DTYPE;
}

static bool is_cuda(int device_type) {
  return device_type == DEVICE_CUDA || device_type == DEVICE_CUDA_MANAGED;
}

/* Given our stream, a producer on a device makes it wait for the data. One on the host refuses a
 * stream, and DLPack calls the default one 1. */
static PyObject *stream_keywords(PyObject *object, void *stream) {
  int type = DEVICE_CPU, number;
  if (has_attribute(object, "__dlpack_device__")) {
    PyObject *device = PyObject_CallMethod(object, "__dlpack_device__", NULL);
    const bool ok = device && PyArg_Parse(device, "(ii)", &type, &number);
    Py_XDECREF(device);
    if (!ok) return NULL;
  }
  if (!is_cuda(type)) return PyDict_New();
  return Py_BuildValue("{sK}", "stream", stream ? (unsigned long long)(uintptr_t)stream : 1);
}

static PyObject *call_export(PyObject *export, PyObject *keywords) {
  PyObject *versioned = Py_BuildValue("{s(ii)}", "max_version", MAJOR_VERSION, 0);
  PyObject *capsule = versioned && PyDict_Update(versioned, keywords) == 0
                          ? PyObject_VectorcallDict(export, NULL, 0, versioned)
                          : NULL;
  Py_XDECREF(versioned);
  if (capsule || !PyErr_ExceptionMatches(PyExc_TypeError)) return capsule;
  PyErr_Clear(); /* a producer from before 1.0 knows no max_version */
  return PyObject_VectorcallDict(export, NULL, 0, keywords);
}

static PyObject *export_capsule(PyObject *object, void *stream) {
  PyObject *export = PyObject_GetAttrString(object, "__dlpack__");
  PyObject *keywords = export ? stream_keywords(object, stream) : NULL;
  PyObject *capsule = keywords ? call_export(export, keywords) : NULL;
  Py_XDECREF(keywords);
  Py_XDECREF(export);
  return capsule;
}

static bool describe(const DlTensor *from, Role role, graphrun_tensor *tensor, Operand *operand) {
  tensor->on_cuda = is_cuda(from->device_type);
  tensor->cuda_device = tensor->on_cuda ? from->device_id : 0;
  if (!tensor->on_cuda && from->device_type != DEVICE_CPU && from->device_type != DEVICE_CUDA_HOST)
    return refuse_operand(role,
                          "is neither in host memory nor on a CUDA device (DLPack device type %d)",
                          from->device_type);
  tensor->dtype = dtype_from_dlpack(from->type);
  if (!tensor->dtype)
    return refuse_operand(role, "has an unsupported DLPack type (code %d, %d bits, %d lanes)",
                          from->type.code, from->type.bits, from->type.lanes);
  if (!check_rank(role, from->rank)) return false;
  tensor->rank = from->rank;
  tensor->shape = operand->shape;
  tensor->strides = from->strides ? operand->strides : NULL;
  tensor->data = from->data ? from->data + from->byte_offset : NULL;
  for (int axis = 0; axis < from->rank; axis++) {
    operand->shape[axis] = from->shape[axis];
    if (from->strides) operand->strides[axis] = from->strides[axis] * (from->type.bits / 8);
  }
  return true;
}

static bool bind_versioned(const DlVersioned *from, Role role, graphrun_tensor *tensor,
                           Operand *operand) {
  if (from->major != MAJOR_VERSION)
    return refuse_operand(role, "uses DLPack %u, and only %d is known", from->major, MAJOR_VERSION);
  if (is_written(role) && from->flags & FLAG_READ_ONLY) return refuse_operand(role, "is read-only");
  if (is_written(role) && from->flags & FLAG_COPIED)
    return refuse_operand(role, "exports only a copy of itself, so the result would be lost");
  return describe(&from->tensor, role, tensor, operand);
}

/* The capsule is borrowed and not consumed, so its own destructor calls the producer's deleter. */
bool dlpack_bind(Operand *operand, Role role, void *stream, graphrun_tensor *tensor) {
  PyObject *capsule = operand->owner = export_capsule(operand->given, stream);
  if (!capsule) return false;
  if (PyCapsule_IsValid(capsule, VERSIONED_CAPSULE))
    return bind_versioned(PyCapsule_GetPointer(capsule, VERSIONED_CAPSULE), role, tensor, operand);
  if (!PyCapsule_IsValid(capsule, LEGACY_CAPSULE))
    return refuse_operand(role, "gave no DLPack capsule from __dlpack__()");
  if (is_written(role))
    return refuse_operand(role,
                          "is read-only: DLPack before 1.0 cannot say that it may be written");
  /* The older struct starts with its tensor. */
  return describe(PyCapsule_GetPointer(capsule, LEGACY_CAPSULE), role, tensor, operand);
}
