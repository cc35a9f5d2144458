#include "python/repeat.h"

#include "python/objects.h"
#include "python/options.h"

enum { REMEMBERED = 31, NO_INPUT = -1 };

/* It owns its objects, so the same address means the same object. */
typedef struct Recent {
  PyObject *text, *names;
  Graph *graph;
  PyObject *options[MOST_REPEATED_KEYWORDS]; /* by keyword, or null */
  int inputs[MOST_REPEATED_KEYWORDS];        /* by keyword: which of the graph's it is */
} Recent;

static Recent recents[REMEMBERED];

static Recent *place_of(PyObject *text) {
  return &recents[(uintptr_t)text / sizeof(PyObject) % REMEMBERED];
}

Graph *repeat_find(PyObject *text, Keywords keywords, PyObject *inputs[MOST_REPEATED_KEYWORDS]) {
  const Recent *recent = place_of(text);
  const Py_ssize_t count = keyword_count(keywords.names);
  if (recent->text != text || keyword_count(recent->names) != count) return nullptr;
  for (Py_ssize_t i = 0; i < count; i++) {
    PyObject *value = keywords.values[i];
    if (PyTuple_GET_ITEM(keywords.names, i) != PyTuple_GET_ITEM(recent->names, i) ||
        (recent->options[i] && value != recent->options[i]) ||
        (recent->inputs[i] != NO_INPUT && is_python_number(value)))
      return nullptr;
    if (recent->inputs[i] != NO_INPUT) inputs[recent->inputs[i]] = value;
  }
  return (Graph *)Py_NewRef(recent->graph);
}

static int input_named(const Graph *graph, PyObject *name) {
  for (int i = 0; i < PyTuple_GET_SIZE(graph->inputs); i++)
    if (PyUnicode_Compare(PyTuple_GET_ITEM(graph->inputs, i), name) == 0) return i;
  return NO_INPUT;
}

static bool cannot_change(PyObject *value) {
  return value == Py_None || PyUnicode_CheckExact(value) || PyLong_CheckExact(value);
}

/* False unless the keywords are all the inputs, and otherwise only options and reserved ones. */
static bool describe(Recent *recent, Keywords keywords) {
  Py_ssize_t inputs = 0;
  for (Py_ssize_t i = 0; i < keyword_count(keywords.names); i++) {
    PyObject *name = PyTuple_GET_ITEM(keywords.names, i);
    const bool is_operand = !is_option(name) && reserved_index(name) < 0;
    recent->options[i] = is_option(name) ? keywords.values[i] : nullptr;
    recent->inputs[i] = is_operand ? input_named(recent->graph, name) : NO_INPUT;
    if (is_operand ? recent->inputs[i] == NO_INPUT
                   : is_option(name) && !cannot_change(keywords.values[i]))
      return false;
    inputs += is_operand;
  }
  return inputs == PyTuple_GET_SIZE(recent->graph->inputs);
}

static void for_each_object(const Recent *recent, void (*action)(PyObject *)) {
  action(recent->text);
  action(recent->names);
  action((PyObject *)recent->graph);
  for (int i = 0; i < MOST_REPEATED_KEYWORDS; i++) action(recent->options[i]);
}

void repeat_remember(PyObject *text, Keywords keywords, Graph *graph) {
  Recent recent = {text, keywords.names, graph};
  if (keyword_count(keywords.names) > MOST_REPEATED_KEYWORDS || !describe(&recent, keywords))
    return;
  const Recent replaced = *place_of(text);
  *place_of(text) = recent;
  for_each_object(&recent, Py_IncRef);
  for_each_object(&replaced, Py_DecRef);
}
