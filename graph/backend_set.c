#include "graph/backend_set.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "core/arithmetic.h"

static const char *const names[BACKEND_COUNT] = {
    [BACKEND_CPU] = "cpu", [BACKEND_OPENCL] = "opencl", [BACKEND_CUDA] = "cuda"};

BackendId backend_set_highest(BackendSet set) {
  return backend_set_is_empty(set) ? BACKEND_COUNT : (BackendId)(bit_length(set.bits) - 1);
}

const char *backend_name(BackendId backend) {
  return names[backend];
}

Label backend_set_label(BackendSet set) {
  Label label = {"none"};
  size_t length = 0;
  for (int backend = BACKEND_COUNT - 1; backend >= 0; backend--)
    if (backend_set_has(set, (BackendId)backend))
      length += (size_t)snprintf(label.text + length, sizeof label.text - length, "%s%s",
                                 length ? ", " : "", names[backend]);
  return label;
}

static bool is_word(const char *text, size_t length, const char *word) {
  return strlen(word) == length && strncasecmp(text, word, length) == 0;
}

bool backend_set_parse(const char *text, BackendSet *set, Status blame, Error *error) {
  static const char separators[] = ", \t\r\n";
  *set = (BackendSet){};
  if (!text) return true;
  text += strspn(text, separators);
  do {
    const size_t length = strcspn(text, separators);
    int backend = 0;
    while (backend < BACKEND_COUNT && !is_word(text, length, names[backend])) backend++;
    if (is_word(text, length, "sycl"))
      return FAIL(error, blame,
                  "there is no sycl backend; such devices are reached through opencl");
    if (backend == BACKEND_COUNT)
      return FAIL(error, blame, "unknown backend '%.*s'; the backends are %s", (int)length, text,
                  backend_set_label(backend_set_all()).text);
    *set = backend_set_union(*set, backend_set_of((BackendId)backend));
    text += length + strspn(text + length, separators);
  } while (*text);
  return true;
}
