/* Hasty twins of hypot and of the functions in elementary.h, which this text follows.
 *
 * A third of a function's work is for arguments that most data never has: subnormal, infinite,
 * negative or huge ones. Its twin leaves that out, and sets the sign bit of `*doubt` if it meets
 * one. Otherwise the two give the same bits. A NaN is such an argument too. */

#define HASTY(name)                                                                                \
  INLINE Real TYPED(hasty_##name)(Real x, __attribute__((unused)) Real y,                          \
                                  __attribute__((unused)) Word * doubt)

INLINE int TYPED(has_doubt)(const Word *doubts, int count) {
  Word any = 0;
  for (int i = 0; i < count; i++) any |= doubts[i];
  return (int)(any >> (BITS - 1));
}

/* These compare bits, since a comparison of floats takes a turn from the multipliers. */
INLINE Real TYPED(doubt_beyond)(Real x, Real limit, Word *doubt) {
  *doubt |= BITS_OF(limit) - (BITS_OF(x) & ~SIGN); /* GCC may drop fabs of a NaN */
  return x;
}

/* Both limits are positive. */
INLINE Real TYPED(doubt_outside)(Real x, Real low, Real high, Word *doubt) {
  *doubt |= (BITS_OF(x) - BITS_OF(low)) | (BITS_OF(high) - BITS_OF(x));
  return x;
}

/* ---- Exponentials and logarithms ------------------------------------------------------------- */

/* Up to which e^x and 2^x are normal numbers. */
#define NORMAL_EXP_LIMIT EITHER(86.0F, 700.0)

INLINE Real TYPED(hasty_join)(Scaled scaled) {
  const Word exponent = BITS_OF(scaled.rounded) - BITS_OF(EXPONENT_ROUNDER);
  return FROM_BITS(BITS_OF(scaled.factor) + (exponent << FRACTION_BITS));
}

INLINE Split TYPED(hasty_split)(Real x, Word *doubt) {
  TYPED(doubt_outside)(x, SMALLEST_NORMAL, 1 / SMALLEST_NORMAL, doubt);
  return TYPED(split_normal)(x, 0);
}

HASTY(EXP) {
  return TYPED(hasty_join)(TYPED(scaled_exp)(TYPED(doubt_beyond)(x, NORMAL_EXP_LIMIT, doubt)));
}

HASTY(EXP2) {
  return TYPED(hasty_join)(TYPED(scaled_exp2)(TYPED(doubt_beyond)(x, NORMAL_EXP_LIMIT, doubt)));
}

HASTY(LOG) {
  return TYPED(log_of)(TYPED(hasty_split)(x, doubt));
}

HASTY(LOG2) {
  return TYPED(log2_of)(TYPED(hasty_split)(x, doubt));
}

HASTY(LOG10) {
  return TYPED(log10_of)(TYPED(hasty_split)(x, doubt));
}

HASTY(LOG1P) {
  return copysign(TYPED(log1p_of)(TYPED(hasty_split)(1 + x, doubt), x), x);
}

HASTY(POW) {
  Real rest;
  const Real log = TYPED(precise_log)(TYPED(hasty_split)(x, doubt), &rest);
  const Real product = TYPED(product_keeping)(y, log, &rest);
  TYPED(doubt_beyond)(product, NORMAL_EXP_LIMIT, doubt);
  return TYPED(hasty_join)(TYPED(precise_exp)(product, rest));
}

/* The limits keep both x and its power among the normal numbers. */
HASTY(MILD_POW) {
  const Word reach = (Word)(int)(NORMAL_EXP_LIMIT / (fabs(y) + 1)) << FRACTION_BITS;
  TYPED(doubt_outside)(x, FROM_BITS(BITS_OF(1) - reach), FROM_BITS(BITS_OF(1) + reach), doubt);
  return TYPED(hasty_join)(TYPED(scaled_power)(TYPED(split_normal)(x, 0), y));
}

/* ---- Angles and lengths ---------------------------------------------------------------------- */

HASTY(SIN) {
  return TYPED(sin)(TYPED(doubt_beyond)(x, FARTHEST_ANGLE, doubt));
}

HASTY(COS) {
  return TYPED(cos)(TYPED(doubt_beyond)(x, FARTHEST_ANGLE, doubt));
}

HASTY(FMOD) {
  TYPED(doubt_beyond)(fabs(x) / fabs(y), WHOLE_LIMIT, doubt);
  return TYPED(fmod)(x, TYPED(doubt_beyond)(y, 1 / SMALLEST_NORMAL, doubt));
}

/* As in atan2(), the first argument is the height. */
HASTY(ATAN2) {
  const Real slope = TYPED(doubt_beyond)(TYPED(gentle_slope)(fabs(x), fabs(y)), 1, doubt);
  const Real angle = TYPED(first_angle)(slope, fabs(x) > fabs(y)), supplement = 2 * HALF_PI - angle;
  return copysign(y < 0 ? supplement : angle, x);
}

/* Within these limits the formula scales nothing. */
HASTY(HYPOT) {
  return sqrt(TYPED(doubt_outside)(x * x + y * y, EITHER(0x1p-98F, 0x1p-798),
                                   EITHER(0x1p98F, 0x1p798), doubt));
}

/* ---- Those with little to leave out ---------------------------------------------------------- */

#define NO_HASTE(name, function)                                                                   \
  HASTY(name) {                                                                                    \
    return TYPED(function)(x);                                                                     \
  }
NO_HASTE(EXPM1, expm1)
NO_HASTE(TANH, tanh)
NO_HASTE(ASIN, asin)
NO_HASTE(ACOS, acos)
NO_HASTE(ATAN, atan)
