#include "backends/backend.h"

#include "backends/cpu/cpu.h"

static bool probe_missing(Label *detail) {
  *detail = (Label){"not built"};
  return false;
}

const Backend *backend_get(BackendId id) {
  static const Backend missing = {probe_missing};
  return id == BACKEND_CPU ? &cpu_backend : &missing;
}
