#include "python/device_array.h"

#include <stdckdint.h>

#include "python/device_memory.h"
#include "python/error.h"
#include "python/objects.h"
#include "python/plan.h"

typedef struct DeviceArray {
  PyObject ob_base;
  graphrun_dtype dtype;
  bool is_private; /* all that has touched it was in the default stream, where it may be pending */
  DeviceBlock block;
  DlTensor tensor;
  int64_t shape[GRAPHRUN_MAX_RANK], strides[GRAPHRUN_MAX_RANK];
} DeviceArray;

/* ---- Exports, each of which holds a reference to its array ----------------------------------- */

/* A consumer may call a deleter from any thread, even after Python has ended. */
static void drop_export(void *export, PyObject *array) {
  free(export);
  if (!Py_IsInitialized()) return;
  const PyGILState_STATE state = PyGILState_Ensure();
  Py_DECREF(array);
  PyGILState_Release(state);
}

static void delete_versioned(DlVersioned *export) {
  drop_export(export, export->context);
}

static void delete_legacy(DlLegacy *export) {
  drop_export(export, export->context);
}

/* A consumer that takes the tensor over renames the capsule. */
static void destroy_capsule(PyObject *capsule) {
  if (PyCapsule_IsValid(capsule, VERSIONED_CAPSULE))
    delete_versioned(PyCapsule_GetPointer(capsule, VERSIONED_CAPSULE));
  else if (PyCapsule_IsValid(capsule, LEGACY_CAPSULE))
    delete_legacy(PyCapsule_GetPointer(capsule, LEGACY_CAPSULE));
}

static PyObject *export_array(DeviceArray *self, bool versioned) {
  union {
    DlVersioned versioned;
    DlLegacy legacy;
  } *export = malloc(sizeof *export);
  if (!export) return PyErr_NoMemory();
  Py_INCREF(self);
  if (versioned)
    export->versioned = (DlVersioned){MAJOR_VERSION, 0, self, delete_versioned, 0, self->tensor};
  else
    export->legacy = (DlLegacy){self->tensor, self, delete_legacy};
  PyObject *capsule =
      PyCapsule_New(export, versioned ? VERSIONED_CAPSULE : LEGACY_CAPSULE, destroy_capsule);
  if (!capsule) drop_export(export, (PyObject *)self);
  return capsule;
}

static bool make_ready(const DeviceArray *self, PyObject *stream) {
  const bool is_default = is_absent(stream) || (PyLong_Check(stream) &&
                                                PyLong_AsVoidPtr(stream) == (void *)DEFAULT_STREAM);
  if (is_default || PyErr_Occurred()) return is_default;
  graphrun_error error;
  PyThreadState *thread = PyEval_SaveThread();
  const graphrun_status status = graphrun_cuda_wait(self->tensor.device_id, nullptr, &error);
  PyEval_RestoreThread(thread);
  return succeeded(status, &error);
}

static PyObject *array_dlpack(DeviceArray *self, PyObject *positional, PyObject *keywords) {
  static char *names[] = {"stream", "max_version", "dl_device", "copy", nullptr};
  PyObject *stream = nullptr, *version = nullptr, *device = nullptr;
  int copy = false, major = 0, minor, type = DEVICE_CUDA, number = self->tensor.device_id;
  if (!PyArg_ParseTupleAndKeywords(positional, keywords, "|$OOOp:__dlpack__", names, &stream,
                                   &version, &device, &copy) ||
      !(is_absent(version) || PyArg_Parse(version, "(ii)", &major, &minor)) ||
      !(is_absent(device) || PyArg_Parse(device, "(ii)", &type, &number)))
    return nullptr;
  if (copy || type != DEVICE_CUDA || number != self->tensor.device_id)
    return PyErr_Format(PyExc_BufferError, "%R can be shared only as it is, on its device", self);
  self->is_private = false;
  return make_ready(self, stream) ? export_array(self, major >= MAJOR_VERSION) : nullptr;
}

/* ---- The type -------------------------------------------------------------------------------- */

static PyObject *array_device(DeviceArray *self, PyObject *) {
  return Py_BuildValue("(ii)", DEVICE_CUDA, self->tensor.device_id);
}

/* Without it, NumPy would make an array of one object. */
static PyObject *array_on_host(PyObject *self, PyObject *, PyObject *) {
  return PyErr_Format(
      PyExc_TypeError,
      "%R is not on the host: copy it with graphrun.evaluate('x', x=..., out=array)", self);
}

static PyObject *array_shape(PyObject *object, void *) {
  const DlTensor *tensor = &((DeviceArray *)object)->tensor;
  return PyArray_IntTupleFromIntp(tensor->rank, (const npy_intp *)tensor->shape);
}

static PyObject *array_dtype(PyObject *object, void *) {
  return PyUnicode_FromString(graphrun_dtype_name(((DeviceArray *)object)->dtype));
}

static PyObject *array_repr(PyObject *object) {
  const DeviceArray *self = (DeviceArray *)object;
  PyObject *shape = array_shape(object, nullptr);
  PyObject *text =
      shape ? PyUnicode_FromFormat("<graphrun.DeviceArray %s %R on cuda:%d>",
                                   graphrun_dtype_name(self->dtype), shape, self->tensor.device_id)
            : nullptr;
  Py_XDECREF(shape);
  return text;
}

static void array_dealloc(PyObject *object) {
  const DeviceArray *self = (DeviceArray *)object;
  (self->is_private ? device_block_recycle : device_block_free)(self->block);
  Py_TYPE(object)->tp_free(object);
}

static PyMethodDef array_methods[] = {
    {"__dlpack__", AS_METHOD(array_dlpack), METH_VARARGS | METH_KEYWORDS,
     "__dlpack__($self, /, *, stream=None, max_version=None, dl_device=None, copy=None)\n--\n\n"
     "Share the elements, without a copy."},
    {"__dlpack_device__", AS_METHOD(array_device), METH_NOARGS,
     "__dlpack_device__($self, /)\n--\n\nDLPack's code for CUDA, and the device's number."},
    {"__array__", AS_METHOD(array_on_host), METH_VARARGS | METH_KEYWORDS,
     "__array__($self, /, dtype=None, copy=None)\n--\n\nRaise TypeError: nothing is copied "
     "unasked."},
    {}};

static PyGetSetDef array_properties[] = {
    {"shape", array_shape, nullptr, "A tuple of sizes."},
    {"dtype", array_dtype, nullptr, "The element type's name."},
    {}};

static PyTypeObject array_type = {
    .tp_name = "graphrun.DeviceArray",
    .tp_doc = "An output on a CUDA device. Pass it to graphrun, or to any library's from_dlpack().",
    .tp_basicsize = sizeof(DeviceArray),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_dealloc = array_dealloc,
    .tp_repr = array_repr,
    .tp_methods = array_methods,
    .tp_getset = array_properties,
    .ob_base = PyVarObject_HEAD_INIT(nullptr, 0)};

bool device_array_add_to_module(PyObject *module) {
  return PyModule_AddType(module, &array_type) == 0;
}

static size_t bytes_of(const graphrun_tensor *tensor) {
  size_t bytes;
  return ckd_mul(&bytes, element_count(tensor->rank, tensor->shape),
                 graphrun_dtype_size(tensor->dtype))
             ? SIZE_MAX
             : bytes;
}

PyObject *device_array_new(graphrun_tensor *tensor, void *stream) {
  DeviceArray *self = (DeviceArray *)PyType_GenericAlloc(&array_type, 0);
  if (!self) return nullptr;
  self->block = (DeviceBlock){tensor->cuda_device, bytes_of(tensor)};
  if (!device_block_allocate(&self->block, stream)) {
    Py_DECREF(self);
    return nullptr;
  }
  tensor->data = self->block.data;
  self->dtype = tensor->dtype;
  self->is_private = !stream;
  self->tensor = (DlTensor){
      tensor->data, DEVICE_CUDA,  tensor->cuda_device, tensor->rank, dlpack_types[tensor->dtype],
      self->shape,  self->strides};
  for (int axis = 0; axis < tensor->rank; axis++) {
    self->shape[axis] = tensor->shape[axis];
    self->strides[axis] = tensor->strides[axis] / (int64_t)graphrun_dtype_size(tensor->dtype);
  }
  return (PyObject *)self;
}

bool is_device_array(PyObject *object) {
  return Py_IS_TYPE(object, &array_type);
}

const DlTensor *device_array_in_stream(PyObject *object, Stream *stream) {
  const DeviceArray *self = (DeviceArray *)object;
  return is_device_array(object) && self->is_private && stream_follows(stream, nullptr)
             ? &self->tensor
             : nullptr;
}

PyObject *device_array_trim(PyObject *array, int64_t length) {
  ((DeviceArray *)array)->shape[0] = length;
  return Py_NewRef(array);
}
