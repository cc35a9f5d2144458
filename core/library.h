/* Shared libraries that are loaded on first use, so that a run that needs none starts at once. */
#pragma once

#include <stdatomic.h>

#include "core/error.h"
#include "core/shape.h"

/* Lists of these end in `{}`. */
typedef struct Symbol {
  const char *name;
  void *pointer; /* to the pointer that gets its address */
} Symbol;

/* A static one is loaded once, and stays. */
typedef struct Library {
  const char *soname;
  const char *package; /* what to install */
  const Symbol *symbols;
  void (*start)(void); /* called once the symbols are bound, before any other use; may be null */
  atomic_bool loaded;
} Library;

/* May be called from many threads. The message says what to install. */
bool library_load(Library *library, Error *error);

/* For a library that the caller has found and opened. */
bool library_bind(void *handle, const Symbol *symbols, Label *absence);
