/* What the formulas need beyond the language, for C. */
#ifndef FORMULA_SUPPORT_H
#define FORMULA_SUPPORT_H

#include <stdint.h>
#include <string.h>
#include <tgmath.h>

#undef I

typedef uint8_t Bool;
typedef uint8_t Byte;
typedef uint16_t Half;
typedef float Single;

#define swap_bytes16 __builtin_bswap16
#define swap_bytes32 __builtin_bswap32
#define swap_bytes64 __builtin_bswap64
#define mild_pow pow
#define quotient32(a, b) ((double)(a) / (double)(b))

static inline float float_from_bits(uint32_t bits) {
  float x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

static inline uint32_t bits_of_float(float x) {
  uint32_t bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

static inline double double_from_bits(uint64_t bits) {
  double x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

static inline uint64_t bits_of_double(double x) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

/* Negates the exponent, which is much cheaper than dividing. */
#define invert_power_of_two(x)                                                                     \
  _Generic(x,                                                                                      \
      float: float_from_bits(0x7f000000 - bits_of_float(x)),                                       \
      default: double_from_bits(0x7fe0000000000000 - bits_of_double(x)))

static inline uint64_t multiply_high64(uint64_t a, uint64_t b) {
#ifdef __AVX512DQ__ /* only such vectors multiply four pairs of halves faster than this is done    \
                       whole */
  const uint64_t a_low = (uint32_t)a, a_high = a >> 32, b_low = (uint32_t)b, b_high = b >> 32;
  const uint64_t middle = a_high * b_low + (a_low * b_low >> 32);
  return a_high * b_high + (middle >> 32) + ((a_low * b_high + (uint32_t)middle) >> 32);
#else
  return (uint64_t)(__extension__(unsigned __int128) a * b >> 64);
#endif
}

static inline float float_from_half(uint16_t half) {
  const uint32_t magnitude = (uint32_t)(half & 0x7fff) << 13;
  /* The product moves the exponent's bias, and normalises subnormals. */
  const uint32_t finite = bits_of_float(float_from_bits(magnitude) * 0x1p112F);
  return float_from_bits((uint32_t)(half & 0x8000) << 16 |
                         (magnitude >= 0x0f800000 ? magnitude | 0x7f800000 : finite));
}

/* Rounds to nearest, ties to even. */
static inline uint16_t half_from_float(float x) {
  const uint32_t magnitude = bits_of_float(x) & 0x7fffffff;
  const uint32_t normal = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
  /* Beside 0.5, a float's last bit weighs as much as a subnormal half's. */
  const uint32_t subnormal = bits_of_float(fabs(x) + 0.5F) - bits_of_float(0.5F);
  const uint32_t special = magnitude > 0x7f800000 ? 0x7e00 | (magnitude >> 13 & 0x3ff) : 0x7c00;
  const uint32_t finite = magnitude < 0x38800000 ? subnormal : normal;
  return (uint16_t)((bits_of_float(x) >> 16 & 0x8000) |
                    (magnitude >= 0x47800000 ? special : finite));
}

#endif
