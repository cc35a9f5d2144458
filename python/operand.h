/* Describes Python objects to the library as tensors, without copying their elements. */
#pragma once

#include "python/numpy_api.h"

/* What a tensor points to. Shape and strides are copies, because another thread may reshape an
 * array while the GIL is released. */
typedef struct Operand {
  PyObject *given; /* the caller's object, or null */
  PyObject *owner; /* keeps the elements or the file name alive; may be null */
  int64_t shape[GRAPHRUN_MAX_RANK], strides[GRAPHRUN_MAX_RANK];
} Operand;

/* The input or output that an object stands for. */
typedef struct Role {
  const graphrun_graph *graph;
  graphrun_kind kind;
  uint32_t index;
} Role;

static inline bool is_written(Role role) {
  return role.kind == GRAPHRUN_OUTPUT;
}

/* The CUDA stream of a call. Unless the caller names one, the first operand on a device chooses. */
typedef struct Stream {
  void *handle;
  bool chosen;
  bool has_strangers; /* operands whose owners may use them next in some other stream */
} Stream;

/* Whether the call works in the stream that an operand's owner does. */
static inline bool stream_follows(Stream *stream, void *owners) {
  if (!stream->chosen) *stream = (Stream){owners, true};
  return stream->handle == owners;
}

/* Describes `operand->given`. The tensor starts as zeros and the owner as null. The caller releases
 * the owner, even after a failure. Data on a CUDA device is made ready for `stream`. */
bool operand_bind(Operand *operand, Role role, Stream *stream, graphrun_tensor *tensor);

/* Raises a usage error that starts with the role. */
bool refuse_operand(Role role, const char *format, ...);
bool check_rank(Role role, int rank);

/* A bool, int, float or complex. NumPy's scalars have a type of their own, and do not count. */
bool is_python_number(PyObject *object);
