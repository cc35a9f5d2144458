/* The commonest maths functions, for CPUs that fuse multiply and add. They have no branch and no
 * table, so they vectorise inside any loop, and give the same bits at every vector width.
 *
 * This text follows formula_support.h twice, with BITS as 32 and as 64, to define exp_float,
 * exp_double and so on; the includer undefines BITS between. Each polynomial is a minimax fit,
 * lowest power first, whose own error is at most a third of an ULP of the result. */
#undef Real
#undef Word
#undef TYPED
#undef EITHER
#if BITS == 32
#define Real float
#define Word uint32_t
#define TYPED(name) name##_float
#define EITHER(in_float, in_double) in_float
#else
#define Real double
#define Word uint64_t
#define TYPED(name) name##_double
#define EITHER(in_float, in_double) in_double
#endif

#define INLINE static inline __attribute__((always_inline))
#define BITS_OF EITHER(bits_of_float, bits_of_double)
#define FROM_BITS EITHER(float_from_bits, double_from_bits)
#define FRACTION_BITS EITHER(23, 52)
#define BIAS EITHER(127, 1023)
#define SIGN ((Word)1 << (BITS - 1))
/* Adding this rounds a small number to an integer, and leaves that in the lowest bits. */
#define ROUNDER EITHER(0x1.8p23F, 0x1.8p52)
#define LN2 ((Real)0.6931471805599453)
#define LN2_REST EITHER(-0x1.05c61p-29F, 0x1.abc9e3b39803fp-56)
#define LOG2_E ((Real)1.4426950408889634)
#define LOG2_E_REST EITHER(0x1.4ae0cp-26F, 0x1.777d0ffda0d24p-56)
#define HALF_PI ((Real)1.5707963267948966)
#define SMALLEST_NORMAL EITHER(0x1p-126F, 0x1p-1022)
#define POLYNOMIAL(x, terms) TYPED(polynomial)(x, TYPED(terms), sizeof TYPED(terms) / sizeof(Real))

/* clang-format off */
#if BITS == 32
static const float exp_terms_float[] = {
    0.49999994F, 0.1666652F, 0.041668393F, 0.00836878F, 0.0013814467F};
static const float log_terms_float[] = {0.66666776F, 0.3997758F, 0.29870927F};
static const float log_tail_terms_float[] = {0.40000153F, 0.2854709F, 0.23419634F};
static const float sin_terms_float[] = {-0.16666652F, 0.008332F, -0.00019492733F};
static const float cos_terms_float[] = {-0.5F, 0.04166664F, -0.0013887113F, 2.4408864e-05F};
static const float asin_terms_float[] = {
    0.16666754F, 0.07495252F, 0.045476038F, 0.024152113F, 0.04221175F};
static const float atan_terms_float[] = {
    -0.33333153F, 0.19993767F, -0.14211002F, 0.10665772F, -0.0755168F, 0.0432052F, -0.016363692F,
    0.002919618F};
#else
static const double exp_terms_double[] = {
    0.5000000000000011, 0.1666666666666641, 0.04166666666652919, 0.008333333333495648,
    0.0013888888943921415, 0.00019841269504701175, 2.4801492764018624e-05, 2.7557587405954207e-06,
    2.7630378190077635e-07, 2.499994376157424e-08};
static const double log_terms_double[] = {
    0.6666666666666734, 0.39999999999416525, 0.28571428742071225, 0.22222198599291781,
    0.18183563208688192, 0.15314074412274062, 0.1479574920359666};
static const double log_tail_terms_double[] = {
    0.40000000000002256, 0.28571428570099566, 0.22222222519928259, 0.1818178436643518,
    0.15386757370063997, 0.1325681671470098, 0.1319633924735017};
static const double sin_terms_double[] = {
    -0.1666666666666661, 0.008333333333316935, -0.00019841269825403662, 2.7557312165243323e-06,
    -2.5050520170018438e-08, 1.5883106476524311e-10};
static const double cos_terms_double[] = {
    -0.5, 0.041666666666666546, -0.0013888888888865106, 2.4801587283962406e-05,
    -2.7557312789873424e-07, 2.087551524318837e-09, -1.1349100426744611e-11};
static const double asin_terms_double[] = {
    0.16666666666665383, 0.07500000000342942, 0.04464285682354877, 0.030381959328949097,
    0.022371753572035913, 0.017359770440480482, 0.013884604531208909, 0.012173242369709418,
    0.006511002584889372, 0.0195735224034473, -0.01629350481187614, 0.03195859567812116};
static const double atan_terms_double[] = {
    -0.3333333333333186, 0.19999999999755175, -0.14285714271340963, 0.11111110678883952,
    -0.09090901237256331, 0.07692212947978085, -0.06665860479540664, 0.05877308344027284,
    -0.052392351258516934, 0.046739556312789934, -0.0409265138282018, 0.034068033181249055,
    -0.025827086141894738, 0.016978323460422266, -0.009184773303454437, 0.003856090378376748,
    -0.0011641143472788898, 0.0002230320036225707, -2.0259551412256706e-05};
#endif
/* clang-format on */

INLINE Real TYPED(polynomial)(Real x, const Real *terms, int count) {
  Real sum = terms[count - 1];
#pragma GCC unroll 32
  for (int i = count - 2; i >= 0; i--) sum = fma(sum, x, terms[i]);
  return sum;
}

/* ---- Exponentials ---------------------------------------------------------------------------- */

/* Keeps a NaN. */
INLINE Real TYPED(within)(Real x, Real limit) {
  x = x < -limit ? -limit : x;
  return x > limit ? limit : x;
}

/* Where e^x is 0 or infinite. */
#define EXP_LIMIT EITHER(150.0F, 1000.0)
/* As ROUNDER, but the lowest bits are then two biased exponents added together. */
#define EXPONENT_ROUNDER (ROUNDER + 2 * BIAS)

/* A factor near 1, and the power of two to scale it by, added to EXPONENT_ROUNDER. */
#define Scaled TYPED(scaled)
typedef struct {
  Real factor, rounded;
} Scaled;

/* In two steps, so that the result may overflow or be subnormal. */
INLINE Real TYPED(join)(Scaled scaled) {
  const Word both = BITS_OF(scaled.rounded), first = both >> 1 << FRACTION_BITS;
  return scaled.factor * FROM_BITS(first) * FROM_BITS((both << FRACTION_BITS) - first);
}

/* For |r| up to ln(2) / 2. */
INLINE Real TYPED(exp_near_zero)(Real r) {
  return fma(fma(POLYNOMIAL(r, exp_terms), r, (Real)1), r, (Real)1);
}

INLINE Scaled TYPED(scaled_exp)(Real x) {
  const Real rounded = fma(x, LOG2_E, EXPONENT_ROUNDER), n = rounded - EXPONENT_ROUNDER;
  return (Scaled){TYPED(exp_near_zero)(fma(n, -LN2_REST, fma(n, -LN2, x))), rounded};
}

INLINE Scaled TYPED(scaled_exp2)(Real x) {
  const Real rounded = x + EXPONENT_ROUNDER;
  return (Scaled){TYPED(exp_near_zero)((x - (rounded - EXPONENT_ROUNDER)) * LN2), rounded};
}

INLINE Real TYPED(exp)(Real x) {
  return TYPED(join)(TYPED(scaled_exp)(TYPED(within)(x, EXP_LIMIT)));
}

INLINE Real TYPED(exp2)(Real x) {
  return TYPED(join)(TYPED(scaled_exp2)(TYPED(within)(x, EXP_LIMIT * LOG2_E)));
}

/* Half of e^x - 1, which keeps the digits of a small x, and overflows no sooner than it should. */
INLINE Real TYPED(half_excess)(Real x) {
  const Real rounded = fma(x, LOG2_E, ROUNDER + BIAS - 1), n = rounded - (ROUNDER + BIAS - 1);
  const Real r = fma(n, -LN2_REST, fma(n, -LN2, x));
  const Real scale = FROM_BITS(BITS_OF(rounded) << FRACTION_BITS);
  return fma(scale, fma(POLYNOMIAL(r, exp_terms), r * r, r), scale - (Real)0.5);
}

INLINE Real TYPED(expm1)(Real x) {
  const Real highest = EITHER(89.0F, 710.0), above = x < -40 ? -40 : x;
  const Real excess = 2 * TYPED(half_excess)(above > highest ? highest : above);
  return fabs(x) < (Real)0x1p-60 ? x : excess;
}

INLINE Real TYPED(tanh)(Real x) {
  const Real half = TYPED(half_excess)(fabs(x) > 20 ? 40 : 2 * fabs(x));
  return copysign(half / (half + 1), x);
}

/* ---- Logarithms ------------------------------------------------------------------------------ */

/* A positive number as m 2^e, with m between the roots of 1/2 and of 2. */
#define Split TYPED(split_number)
typedef struct {
  Real m, e;
} Split;

/* Of x / 2^raised. */
INLINE Split TYPED(split_normal)(Real x, Real raised) {
  const Real unit = (Real)((Word)1 << FRACTION_BITS);
  const Word low = BITS_OF((Real)0.7071067811865476), shifted = BITS_OF(x) + (BITS_OF(1) - low);
  return (Split){FROM_BITS((shifted & (((Word)1 << FRACTION_BITS) - 1)) + low),
                 FROM_BITS(shifted >> FRACTION_BITS | BITS_OF(unit)) - (unit + BIAS + raised)};
}

INLINE Split TYPED(split)(Real x) {
  const int subnormal = x < SMALLEST_NORMAL;
  return TYPED(split_normal)(x * (subnormal ? (Real)((Word)1 << FRACTION_BITS) : 1),
                             subnormal ? (Real)FRACTION_BITS : 0);
}

/* By the series of 2 atanh(s), log(m) is f + s t. Arranged so, s's rounding is damped. */
#define Series TYPED(log_series)
typedef struct {
  Real f, s, t;
} Series;

INLINE Series TYPED(series_for)(Real m) {
  const Real f = m - 1, s = f / (m + 1), z = s * s;
  return (Series){f, s, fma(z, POLYNOMIAL(z, log_terms), -f)};
}

INLINE Real TYPED(log_near_one)(Real m) {
  const Series series = TYPED(series_for)(m);
  return fma(series.s, series.t, series.f);
}

INLINE Real TYPED(log_of)(Split x) {
  return fma(x.e, LN2, TYPED(log_near_one)(x.m));
}

INLINE Real TYPED(log2_of)(Split x) {
  return fma(TYPED(log_near_one)(x.m), LOG2_E, x.e);
}

/* The second part of log10(2) makes the powers of ten come out whole. */
INLINE Real TYPED(log10_of)(Split x) {
  const Real small = fma(TYPED(log_near_one)(x.m), (Real)0.4342944819032518,
                         x.e * EITHER(-0x1.ec10cp-27F, -0x1.9dc1da994fd21p-59));
  return fma(x.e, (Real)0.3010299956639812, small);
}

/* Adds back what the sum of x and 1 has lost. */
INLINE Real TYPED(log1p_of)(Split sum, Real x) {
  const Real lost = (x - (1 + x - 1)) / (1 + x);
  return fma(sum.e, LN2, TYPED(log_near_one)(sum.m) + lost);
}

INLINE Real TYPED(unless_log_is_special)(Real result, Real x) {
  result = x < INFINITY ? result : x;
  result = x < 0 ? NAN : result;
  return x == 0 ? -INFINITY : result;
}

INLINE Real TYPED(log)(Real x) {
  return TYPED(unless_log_is_special)(TYPED(log_of)(TYPED(split)(x)), x);
}

INLINE Real TYPED(log2)(Real x) {
  return TYPED(unless_log_is_special)(TYPED(log2_of)(TYPED(split)(x)), x);
}

INLINE Real TYPED(log10)(Real x) {
  return TYPED(unless_log_is_special)(TYPED(log10_of)(TYPED(split)(x)), x);
}

INLINE Real TYPED(log1p)(Real x) {
  return copysign(TYPED(unless_log_is_special)(TYPED(log1p_of)(TYPED(split)(1 + x), x), 1 + x), x);
}

/* ---- Powers ---------------------------------------------------------------------------------- */

/* Adds to `*rest` what the sum loses. Unless `larger` is 0, it must be the larger. */
INLINE Real TYPED(sum_keeping)(Real larger, Real smaller, Real *rest) {
  const Real sum = larger + smaller;
  *rest += smaller - (sum - larger);
  return sum;
}

/* The same series, as the result plus `*rest`: an exponent may magnify its error 700 times. */
INLINE Real TYPED(precise_log)(Split x, Real *rest) {
  const Real two_thirds = (Real)2 / 3, its_rest = EITHER(-0x1.555556p-26F, 0x1.5555555555555p-55);
  const Real e = x.e, f = x.m - 1, inverse = 1 / (x.m + 1), s = f * inverse;
  const Real s_rest = fma(-s, f, fma(s, (Real)-2, f)) * inverse;
  const Real z = s * s, cube = z * s, cube_rest = fma(fma(s, s, -z), s, fma(z, s, -cube));
  const Real small = fma(cube, fma(z, POLYNOMIAL(z, log_tail_terms), its_rest),
                         fma(cube_rest, two_thirds, fma(z, (Real)2, (Real)2) * s_rest));
  const Real higher = fma(cube, two_thirds, small), whole = e * LN2;
  *rest = fma(e, LN2_REST, fma(e, LN2, -whole)) + (fma(cube, two_thirds, -higher) + small);
  return TYPED(sum_keeping)(whole, TYPED(sum_keeping)(s + s, higher, rest), rest);
}

/* e^(x + rest). The last sum is all but the only rounding, so a result that is exact stays so. */
INLINE Scaled TYPED(precise_exp)(Real x, Real rest) {
  const Real rounded = fma(x, LOG2_E, EXPONENT_ROUNDER), n = rounded - EXPONENT_ROUNDER;
  const Real high = fma(n, -LN2, x), low = fma(n, -LN2_REST, rest), r = high + low;
  const Real excess = high + fma(POLYNOMIAL(r, exp_terms), r * r, low);
  return (Scaled){1 + excess, rounded};
}

/* y (x + `*rest`), as the result plus a new `*rest`. */
INLINE Real TYPED(product_keeping)(Real y, Real x, Real *rest) {
  *rest = fma(y, *rest, fma(y, x, -(y * x)));
  return y * x;
}

/* The special cases are masks, since GCC cannot vectorise a choice that a constant makes. */
INLINE Real TYPED(signed_power)(Real size, Real x, Real y) {
  const Word is_one = (fabs(x) == 1 ? ~(Word)0 : 0) | (y == 0 ? ~(Word)0 : 0);
  const Word odd = fabs(fma(rint(y / 2), (Real)-2, y)) == 1 ? SIGN : 0;
  const Word rootless =
      (rint(y) == y ? 0 : BITS_OF(NAN)) & (((x < 0) & (x > -INFINITY)) ? ~(Word)0 : 0);
  return FROM_BITS((BITS_OF(size) & ~is_one) | (BITS_OF(1) & is_one) | (BITS_OF(x) & odd) |
                   rootless);
}

INLINE Real TYPED(pow)(Real x, Real y) {
  Real rest, log = TYPED(precise_log)(TYPED(split)(fabs(x)), &rest);
  log = fabs(x) < INFINITY ? log : fabs(x);
  log = TYPED(product_keeping)(y, x == 0 ? -INFINITY : log, &rest);
  const Scaled size =
      TYPED(precise_exp)(TYPED(within)(log, EXP_LIMIT), fabs(log) < EXP_LIMIT ? rest : 0);
  return TYPED(signed_power)(TYPED(join)(size), x, y);
}

/* 2^(y e + y log2 m), for a y so small that the plain series will do. */
INLINE Scaled TYPED(scaled_power)(Split x, Real y) {
  const Real k = y * LOG2_E, k_rest = fma(y, LOG2_E_REST, fma(y, LOG2_E, -k));
  const Series log = TYPED(series_for)(x.m);
  const Real tail = fma(k * log.s, log.t, k_rest * log.f);
  const Real rounded = fma(k, log.f, y * x.e) + tail + EXPONENT_ROUNDER;
  const Real r = fma(k, log.f, fma(y, x.e, EXPONENT_ROUNDER - rounded)) + tail;
  return (Scaled){TYPED(exp_near_zero)(r * LN2), rounded};
}

INLINE Real TYPED(mild_pow)(Real x, Real y) {
  Scaled power = TYPED(scaled_power)(TYPED(split)(x), y);
  power.rounded = TYPED(within)(power.rounded - EXPONENT_ROUNDER, 2 * BIAS - 2) + EXPONENT_ROUNDER;
  const Word at_zero = y < 0 ? BITS_OF(INFINITY) : 0;
  Real result = x > 0 ? TYPED(join)(power) : NAN;
  result = fabs(x) == INFINITY ? FROM_BITS(at_zero ^ BITS_OF(INFINITY)) : result;
  return x == 0 ? FROM_BITS(at_zero) : result;
}

/* ---- Angles ---------------------------------------------------------------------------------- */

/* Beyond this, three parts of pi no longer place an angle within its turn. */
#define FARTHEST_ANGLE EITHER(0x1p19F, 0x1p44)
#define WHOLE_LIMIT EITHER(0x1p22F, 0x1p51)

INLINE int TYPED(is_too_far_round)(Real x) {
  return fabs(x) > FARTHEST_ANGLE;
}

INLINE int TYPED(needs_library_SIN)(Real x, __attribute__((unused)) Real y) {
  return TYPED(is_too_far_round)(x);
}

INLINE int TYPED(needs_library_COS)(Real x, Real y) {
  return TYPED(needs_library_SIN)(x, y);
}

INLINE int TYPED(needs_library_FMOD)(Real x, Real y) {
  const int is_huge = fabs(x) / fabs(y) > WHOLE_LIMIT;
  return is_huge | (fabs(y) == INFINITY);
}

/* While the quotient is an exact integer, one fused multiply-add gives the exact remainder, or one
 * divisor too little. */
INLINE Real TYPED(fmod)(Real x, Real y) {
  const Real rest = fma(-trunc(fabs(x) / fabs(y)), fabs(y), fabs(x));
  return copysign(rest < 0 ? rest + fabs(y) : rest, x);
}

/* The sine, so many quarter turns on from x. */
INLINE Real TYPED(sin_after)(Real x, Word quarters) {
  const Real rounded = fma(x, (Real)0.6366197723675814, ROUNDER), n = rounded - ROUNDER;
  Real r = fma(n, -HALF_PI, x);
  r = fma(n, EITHER(0x1.777a5cp-25F, -0x1.1a62633145c07p-54), r);
  r = fma(n, EITHER(0x1.ee59dap-50F, 0x1.f1976b7ed8fbcp-110), r);
  const Real z = r * r, sine = fma(POLYNOMIAL(z, sin_terms), z * r, r);
  const Real cosine = fma(POLYNOMIAL(z, cos_terms), z, (Real)1);
  quarters += BITS_OF(rounded);
  return FROM_BITS(BITS_OF(quarters & 1 ? cosine : sine) ^ (quarters << (BITS - 2) & SIGN));
}

INLINE Real TYPED(sin)(Real x) {
  return FROM_BITS(BITS_OF(TYPED(sin_after)(fabs(x), 0)) ^ (BITS_OF(x) & SIGN));
}

INLINE Real TYPED(cos)(Real x) {
  return TYPED(sin_after)(fabs(x), 1);
}

/* asin(|x|) up to 1/2; beyond that, half of acos(|x|). */
INLINE Real TYPED(small_arc)(Real x) {
  const int steep = fabs(x) > (Real)0.5;
  const Real z = steep ? fma(fabs(x), (Real)-0.5, (Real)0.5) : x * x, root = sqrt(z);
  const Real s = steep ? root : fabs(x);
  return fma(POLYNOMIAL(z, asin_terms), z * s, s);
}

INLINE Real TYPED(asin)(Real x) {
  const Real arc = TYPED(small_arc)(x), steep = fma(arc, (Real)-2, HALF_PI);
  return copysign(fabs(x) > (Real)0.5 ? steep : arc, x);
}

INLINE Real TYPED(acos)(Real x) {
  const Real arc = copysign(TYPED(small_arc)(x), x), shallow = HALF_PI - arc;
  const Real steep = fma(arc, (Real)2, x < 0 ? 2 * HALF_PI : 0);
  return fabs(x) > (Real)0.5 ? steep : shallow;
}

/* Of a point in the first quadrant, towards the nearer axis. */
INLINE Real TYPED(gentle_slope)(Real y, Real x) {
  return (y > x ? x : y) / (y > x ? y : x);
}

/* From the x axis. */
INLINE Real TYPED(first_angle)(Real slope, int steep) {
  const Real z = slope * slope, angle = fma(POLYNOMIAL(z, atan_terms), z * slope, slope);
  const Real complement = HALF_PI - angle;
  return steep ? complement : angle;
}

/* Two zeros or infinities have no quotient. */
INLINE Real TYPED(atan2)(Real y, Real x) {
  const Real slope = TYPED(gentle_slope)(fabs(y), fabs(x)), level = x == 0 ? 0 : 1;
  const Real angle = TYPED(first_angle)(fabs(x) == fabs(y) ? level : slope, fabs(y) > fabs(x));
  const Real supplement = 2 * HALF_PI - angle;
  return copysign(copysign((Real)1, x) < 0 ? supplement : angle, y);
}

INLINE Real TYPED(atan)(Real x) {
  return copysign(TYPED(first_angle)(TYPED(gentle_slope)(fabs(x), 1), fabs(x) > 1), x);
}
