/* Small conversions that Python's C API lacks. */
#pragma once

#include "python/numpy_api.h"

/* An optional argument is left out as null, or as None. */
static inline bool is_absent(PyObject *argument) {
  return !argument || argument == Py_None;
}

/* Unlike PyObject_HasAttrString, makes no exception and can use the cache of a type's attributes.
 */
bool has_attribute(PyObject *object, const char *name);

/* The UTF-8 of a str, which lives as long as the str. Refuses what C would cut short at a NUL. */
const char *as_c_string(PyObject *text, const char *what);
/* A new reference to such a str, without any subclass. */
PyObject *as_plain_text(PyObject *text, const char *what);

/* A new reference to a dict with the items of any mapping. */
PyObject *as_dict(PyObject *mapping, const char *what);

/* A tuple of the `count` new references that `item` makes of `items`. */
PyObject *tuple_of(const void *items, size_t count, PyObject *(*item)(const void *items, size_t i));

/* The position of a keyword among interned `names`, or -1. */
int keyword_index(PyObject *keyword, PyObject *const *names, int count);
bool intern_all(const char *const *texts, PyObject **names, int count);

static inline Py_ssize_t keyword_count(PyObject *keywords) {
  return keywords ? PyTuple_GET_SIZE(keywords) : 0;
}

bool raise_unexpected_keyword(const char *function, PyObject *keyword);
