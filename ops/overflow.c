#include "ops/overflow.h"

#include <strings.h>

bool overflow_parse(const char *text, Overflow *overflow, Status blame, Error *error) {
  static const char *const names[] = {
      [OVERFLOW_ERROR] = "error", [OVERFLOW_WRAP] = "wrap", [OVERFLOW_SATURATE] = "saturate"};
  *overflow = OVERFLOW_UNSET;
  if (!text) return true;
  for (int mode = OVERFLOW_ERROR; mode <= OVERFLOW_SATURATE; mode++)
    if (strcasecmp(text, names[mode]) == 0) *overflow = (Overflow)mode;
  return *overflow != OVERFLOW_UNSET ||
         FAIL(error, blame, "unknown overflow mode '%s'; use error, wrap or saturate", text);
}
