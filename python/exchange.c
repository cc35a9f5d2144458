#include "python/exchange.h"

#include "python/objects.h"

enum { TABLE, REQUIRES_GRAD, IS_CONJ, IS_NEG, NAME_COUNT };

static PyObject *names[NAME_COUNT];

bool exchange_init(void) {
  static const char *const texts[] = {"__dlpack_c_exchange_api__", "requires_grad", "is_conj",
                                      "is_neg"};
  return intern_all(texts, names, NAME_COUNT);
}

/* The table does not say whether a tensor may be written, as all of PyTorch's may. A subclass may
 * mean something else by its memory, so only a type's own table counts. */
static const DlExchange *find_table(PyTypeObject *type) {
  PyObject *capsule = type->tp_dict ? PyDict_GetItem(type->tp_dict, names[TABLE]) : nullptr;
  if (!capsule || !PyCapsule_IsValid(capsule, EXCHANGE_CAPSULE) ||
      !PyObject_HasAttr((PyObject *)type, names[IS_NEG]))
    return nullptr;
  const DlExchange *table = PyCapsule_GetPointer(capsule, EXCHANGE_CAPSULE);
  while (table && table->major != MAJOR_VERSION) table = table->older;
  return table && table->view ? table : nullptr;
}

static const DlExchange *table_of(PyTypeObject *type) {
  static PyObject *known_type;
  static const DlExchange *known_table;
  if ((PyObject *)type == known_type) return known_table;
  const DlExchange *table = find_table(type);
  if (!table) return nullptr;
  Py_XSETREF(known_type, Py_NewRef(type));
  return known_table = table;
}

bool exchange_is_offered(PyObject *object) {
  return table_of(Py_TYPE(object)) != nullptr;
}

/* Steals `answer`, which is null if there was none. */
static bool is_yes(PyObject *answer) {
  if (!answer) PyErr_Clear();
  Py_XDECREF(answer);
  return answer == Py_True;
}

bool is_lazily_negated(PyObject *object) {
  return (exchange_is_offered(object) || PyObject_HasAttr(object, names[IS_NEG])) &&
         is_yes(PyObject_CallMethodNoArgs(object, names[IS_NEG]));
}

/* The table lacks the checks that PyTorch's `__dlpack__` makes. */
static bool would_lose_meaning(PyObject *object, const DlTensor *tensor) {
  const bool is_complex = tensor->type.code == CODE_COMPLEX;
  return is_yes(PyObject_GetAttr(object, names[REQUIRES_GRAD])) ||
         (is_complex && is_yes(PyObject_CallMethodNoArgs(object, names[IS_CONJ])));
}

static bool is_ready(const DlExchange *table, const DlTensor *tensor, Stream *stream) {
  void *current;
  if (!dlpack_is_cuda(tensor->device_type)) return true;
  return table->current_stream(tensor->device_type, tensor->device_id, &current) == 0 &&
         stream_follows(stream, current);
}

bool exchange_view(PyObject *object, Stream *stream, DlTensor *tensor) {
  const DlExchange *table = table_of(Py_TYPE(object));
  if (!table) return false;
  if (table->view(object, tensor) == 0 && !would_lose_meaning(object, tensor) &&
      is_ready(table, tensor, stream))
    return true;
  PyErr_Clear();
  return false;
}
