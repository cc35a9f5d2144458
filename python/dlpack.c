#include "python/dlpack.h"

#include "python/device_array.h"
#include "python/exchange.h"
#include "python/objects.h"

enum { EXPORT, DEVICE, STREAM, MAX_VERSION, NAME_COUNT };

static PyObject *names[NAME_COUNT], *version;
static PyObject *keywords[2][2]; /* of `__dlpack__`: with a stream or not, with a version or not */

bool dlpack_init(void) {
  static const char *const texts[] = {"__dlpack__", "__dlpack_device__", "stream", "max_version"};
  return intern_all(texts, names, NAME_COUNT) && exchange_init() &&
         (version = Py_BuildValue("(ii)", MAJOR_VERSION, 0)) &&
         (keywords[false][true] = PyTuple_Pack(1, names[MAX_VERSION])) &&
         (keywords[true][false] = PyTuple_Pack(1, names[STREAM])) &&
         (keywords[true][true] = PyTuple_Pack(2, names[STREAM], names[MAX_VERSION]));
}

bool dlpack_is_offered(PyObject *object) {
  return is_device_array(object) || exchange_is_offered(object) ||
         PyObject_HasAttr(object, names[EXPORT]);
}

static graphrun_dtype dtype_from_dlpack(DlType type) {
  for (graphrun_dtype dtype = GRAPHRUN_BOOL; dtype <= GRAPHRUN_COMPLEX128; dtype++)
    if (memcmp(&dlpack_types[dtype], &type, sizeof type) == 0) return dtype;
  return GRAPHRUN_NO_DTYPE;
}

/* Given our stream, a producer on a device makes it wait for the data. One on the host refuses a
 * stream, and DLPack calls the default one 1. */
static PyObject *stream_argument(PyObject *object, Stream *stream) {
  int type = DEVICE_CPU, number;
  if (PyObject_HasAttr(object, names[DEVICE])) {
    PyObject *device = PyObject_CallMethodNoArgs(object, names[DEVICE]);
    const bool ok = device && PyArg_Parse(device, "(ii)", &type, &number);
    Py_XDECREF(device);
    if (!ok) return nullptr;
  }
  if (!dlpack_is_cuda(type)) Py_RETURN_NONE;
  stream->chosen = stream->has_strangers = true;
  return PyLong_FromSize_t(stream->handle ? (uintptr_t)stream->handle : DEFAULT_STREAM);
}

static PyObject *call_export(PyObject *object, PyObject *stream, bool versioned) {
  const bool on_device = stream != Py_None;
  PyObject *const arguments[] = {object, on_device ? stream : version, version};
  return PyObject_VectorcallMethod(names[EXPORT], arguments, 1, keywords[on_device][versioned]);
}

static PyObject *export_capsule(PyObject *object, Stream *stream) {
  PyObject *handle = stream_argument(object, stream);
  if (!handle) return nullptr;
  PyObject *capsule = call_export(object, handle, true);
  if (!capsule && PyErr_ExceptionMatches(PyExc_TypeError)) {
    PyErr_Clear(); /* a producer from before 1.0 knows no max_version */
    capsule = call_export(object, handle, false);
  }
  Py_DECREF(handle);
  return capsule;
}

static bool describe(const DlTensor *from, Role role, graphrun_tensor *tensor, Operand *operand) {
  tensor->on_cuda = dlpack_is_cuda(from->device_type);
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
  tensor->strides = from->strides ? operand->strides : nullptr;
  tensor->data = from->data ? from->data + from->byte_offset : nullptr;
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
bool dlpack_bind(Operand *operand, Role role, Stream *stream, graphrun_tensor *tensor) {
  const DlTensor *own = device_array_in_stream(operand->given, stream);
  if (own) return describe(own, role, tensor, operand);
  if (is_lazily_negated(operand->given))
    return refuse_operand(role,
                          "has a negation pending, which DLPack would lose: use resolve_neg()");
  DlTensor view;
  if (exchange_view(operand->given, stream, &view)) return describe(&view, role, tensor, operand);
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
