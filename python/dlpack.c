#include "python/dlpack.h"

/* The ABI of DLPack 1.x. It is spelled out because distributions ship headers older than that. */

enum { MAJOR_VERSION = 1 };
enum { DEVICE_CPU = 1, DEVICE_CUDA_HOST = 3 };
enum { FLAG_READ_ONLY = 1, FLAG_COPIED = 2 };

typedef struct DlType {
  uint8_t code, bits;
  uint16_t lanes;
} DlType;

typedef struct DlTensor {
  char *data;
  int32_t device_type, device_id;
  int32_t rank;
  DlType type;
  const int64_t *shape;
  const int64_t *strides; /* in elements; NULL means C order */
  uint64_t byte_offset;
} DlTensor;

typedef struct DlVersioned {
  uint32_t major, minor;
  void *context;
  void (*deleter)(struct DlVersioned *self);
  uint64_t flags;
  DlTensor tensor;
} DlVersioned;

static graphrun_dtype dtype_from_dlpack(DlType type) {
  static const struct {
    uint8_t code;
    graphrun_dtype first, last;
  } kinds[] = {
      {0, GRAPHRUN_INT8, GRAPHRUN_INT64},           {1, GRAPHRUN_UINT8, GRAPHRUN_UINT64},
      {2, GRAPHRUN_FLOAT16, GRAPHRUN_FLOAT64},      {4, GRAPHRUN_BFLOAT16, GRAPHRUN_BFLOAT16},
      {5, GRAPHRUN_COMPLEX64, GRAPHRUN_COMPLEX128}, {6, GRAPHRUN_BOOL, GRAPHRUN_BOOL}};
  for (int i = 0; i < COUNT_OF(kinds); i++)
    for (graphrun_dtype dtype = kinds[i].first; dtype <= kinds[i].last; dtype++)
      if (type.code == kinds[i].code && type.bits == 8 * graphrun_dtype_size(dtype))
        return type.lanes == 1 ? dtype : GRAPHRUN_NO_DTYPE;
  return GRAPHRUN_NO_DTYPE;
}

static PyObject *export_capsule(PyObject *object) {
  PyObject *export = PyObject_GetAttrString(object, "__dlpack__");
  PyObject *keywords = export ? Py_BuildValue("{s(ii)}", "max_version", MAJOR_VERSION, 0) : NULL;
  PyObject *capsule = keywords ? PyObject_VectorcallDict(export, NULL, 0, keywords) : NULL;
  if (keywords && !capsule && PyErr_ExceptionMatches(PyExc_TypeError)) {
    PyErr_Clear(); /* a producer from before 1.0 knows no max_version */
    capsule = PyObject_CallNoArgs(export);
  }
  Py_XDECREF(keywords);
  Py_XDECREF(export);
  return capsule;
}

static bool describe(const DlTensor *from, Role role, graphrun_tensor *tensor, Operand *operand) {
  if (from->device_type != DEVICE_CPU && from->device_type != DEVICE_CUDA_HOST)
    return refuse_operand(role, "is not in host memory (DLPack device type %d)", from->device_type);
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
bool dlpack_bind(Operand *operand, Role role, graphrun_tensor *tensor) {
  PyObject *capsule = operand->owner = export_capsule(operand->given);
  if (!capsule) return false;
  if (PyCapsule_IsValid(capsule, "dltensor_versioned"))
    return bind_versioned(PyCapsule_GetPointer(capsule, "dltensor_versioned"), role, tensor,
                          operand);
  if (!PyCapsule_IsValid(capsule, "dltensor"))
    return refuse_operand(role, "gave no DLPack capsule from __dlpack__()");
  if (is_written(role))
    return refuse_operand(role,
                          "is read-only: DLPack before 1.0 cannot say that it may be written");
  /* The older struct starts with its tensor. */
  return describe(PyCapsule_GetPointer(capsule, "dltensor"), role, tensor, operand);
}
