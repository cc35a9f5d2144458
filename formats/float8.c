#include "formats/float8.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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
  return NULL;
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
  Source source, *bytes;
  float values[CODES];
} Float8Source;

/* The bytes go to the end of the buffer, where the floats reach them only once they are read. */
static bool float8_read(Source *base, const Window *region, void *data, Error *error) {
  const Float8Source *source = (Float8Source *)base;
  const size_t count = (size_t)window_count(region);
  uint8_t *to = data, *from = to + count * (sizeof(float) - 1);
  if (!source->bytes->methods->read(source->bytes, region, from, error)) return false;
  for (size_t i = 0; i < count; i++)
    memcpy(to + i * sizeof(float), &source->values[from[i]], sizeof(float));
  return true;
}

static bool float8_check_unchanged(Source *base, Error *error) {
  Source *bytes = ((Float8Source *)base)->bytes;
  return bytes->methods->check_unchanged(bytes, error);
}

static void float8_close(Source *base) {
  Source *bytes = ((Float8Source *)base)->bytes;
  bytes->methods->close(bytes);
  free(base);
}

Source *float8_source(Source *bytes, const Float8 *type, Error *error) {
  static const SourceMethods methods = {float8_read, float8_check_unchanged, float8_close};
  Float8Source *source = bytes ? allocate(sizeof *source, error) : NULL;
  if (!source) {
    if (bytes) bytes->methods->close(bytes);
    return NULL;
  }
  *source = (Float8Source){{&methods, bytes->path, GRAPHRUN_FLOAT32, bytes->shape}, bytes};
  for (int axis = 0; axis < bytes->shape.rank; axis++)
    source->source.strides[axis] = bytes->strides[axis] * (int64_t)sizeof(float);
  for (int code = 0; code < CODES; code++) source->values[code] = value_of(type, code);
  return &source->source;
}
