#include "core/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "core/fork_gate.h"

bool library_bind(void *handle, const Symbol *symbols, Label *absence) {
  for (const Symbol *symbol = symbols; symbol->name; symbol++) {
    void *address = dlsym(handle, symbol->name);
    if (!address) {
      snprintf(absence->text, sizeof absence->text, "too old: %s", dlerror());
      return false;
    }
    memcpy(symbol->pointer, &address, sizeof address);
  }
  return true;
}

static bool load(Library *library, Error *error) {
  Label absence;
  void *handle = dlopen(library->soname, RTLD_LAZY | RTLD_LOCAL);
  if (!handle) snprintf(absence.text, sizeof absence.text, "%s", dlerror());
  if (!handle || !library_bind(handle, library->symbols, &absence))
    return FAIL(error, GRAPHRUN_ERROR_FILE, "this needs %s; install %s (%s)", library->soname,
                library->package, absence.text);
  if (library->start) library->start();
  library->loaded = true;
  return true;
}

bool library_load(Library *library, Error *error) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  if (library->loaded) return true;
  fork_gate_enter();
  pthread_mutex_lock(&lock);
  const bool loaded = library->loaded || load(library, error);
  pthread_mutex_unlock(&lock);
  fork_gate_leave();
  return loaded;
}
