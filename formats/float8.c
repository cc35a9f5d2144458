#include "formats/float8.h"

#include <math.h>
#include <string.h>

#include "formats/widened_source.h"

enum { SIGN = 0x80, CODES = 256 };

/* Which codes are not finite. */
typedef enum Specials {
  AS_IN_IEEE,     /* all with the highest exponent */
  NAN_AT_THE_TOP, /* the highest of either sign */
  NAN_AT_MINUS_ZERO,
  POWERS_OF_TWO /* the highest; there is no sign, and no zero */
} Specials;

struct Float8 {
  const char *name;
  int fraction_bits, bias;
  Specials specials;
};

static const Float8 types[] = {{"F8_E4M3", 3, 7, NAN_AT_THE_TOP},
                               {"F8_E5M2", 2, 15, AS_IN_IEEE},
                               {"F8_E4M3FNUZ", 3, 8, NAN_AT_MINUS_ZERO},
                               {"F8_E5M2FNUZ", 2, 16, NAN_AT_MINUS_ZERO},
                               {"F8_E8M0", 0, 127, POWERS_OF_TWO}};

const Float8 *float8_named(const char *name) {
  for (int i = 0; i < COUNT_OF(types); i++)
    if (strcmp(name, types[i].name) == 0) return &types[i];
  return nullptr;
}

static float magnitude_of(const Float8 *type, int code) {
  const int bits = type->fraction_bits, one = 1 << bits;
  const int exponent = code >> bits, fraction = code & (one - 1);
  if (type->specials == AS_IN_IEEE && code >= SIGN - one) return fraction ? NAN : INFINITY;
  if (type->specials == NAN_AT_THE_TOP && code == SIGN - 1) return NAN;
  return exponent ? ldexpf((float)(one + fraction), exponent - type->bias - bits)
                  : ldexpf((float)fraction, 1 - type->bias - bits);
}

static float value_of(const Float8 *type, int code) {
  if (type->specials == POWERS_OF_TWO)
    return code == CODES - 1 ? NAN : ldexpf(1, code - type->bias);
  if (type->specials == NAN_AT_MINUS_ZERO && code == SIGN) return NAN;
  return code & SIGN ? -magnitude_of(type, code - SIGN) : magnitude_of(type, code);
}

typedef struct Float8Source {
  WidenedSource base;
  float values[CODES];
} Float8Source;

static void widen(const WidenedSource *source, void *stored, void *wide, int64_t count) {
  const float *values = ((const Float8Source *)source)->values;
  for (int64_t i = 0; i < count; i++)
    memcpy((char *)wide + i * (int64_t)sizeof(float), &values[((uint8_t *)stored)[i]],
           sizeof(float));
}

Source *float8_source(Source *bytes, const Float8 *type, Error *error) {
  Float8Source *source =
      (Float8Source *)widened_source_create(sizeof *source, bytes, GRAPHRUN_FLOAT32, widen, error);
  for (int code = 0; source && code < CODES; code++) source->values[code] = value_of(type, code);
  return (Source *)source;
}
