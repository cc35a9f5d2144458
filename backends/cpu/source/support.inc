/* What a compiled segment needs beyond the formulas. */

/* GCC 12 fuses an interleaved complex product whatever the flags say; the barrier stops it. */
#if __has_builtin(__builtin_assoc_barrier)
#define MULTIPLY_float(a, b, c) __builtin_assoc_barrier(MULTIPLY_float(a, b, c))
#define MULTIPLY_double(a, b, c) __builtin_assoc_barrier(MULTIPLY_double(a, b, c))
#endif

#define INLINE static inline __attribute__((always_inline))
#define AT(type, address) ((type __attribute__((aligned(1))) *)(address))

typedef struct {
  char *at;
  size_t stride;
} Cursor;

typedef struct {
  int64_t ahead, row_stride, slice_gap;
} Hint;

#define HINT(access) ((const Hint *)(cursors + CURSORS))[access]

#if __has_builtin(__builtin_nontemporal_store)
#define STREAM(bits, to, value) __builtin_nontemporal_store(value, to)
#elif defined __x86_64__
#define STREAM(bits, to, value) __builtin_ia32_movntdq##bits(to, value)
#else
#define STREAM(bits, to, value) (*(to) = (value))
#endif

#if defined __AVX512F__
enum { VECTOR_BYTES = 64 };
#elif defined __AVX__
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif
enum { FLOATS_IN_A_VECTOR = VECTOR_BYTES / 4, DOUBLES_IN_A_VECTOR = VECTOR_BYTES / 8 };
typedef float Floats __attribute__((vector_size(VECTOR_BYTES)));
typedef double Doubles __attribute__((vector_size(VECTOR_BYTES), aligned(1)));
typedef float NarrowDoubles __attribute__((vector_size(VECTOR_BYTES / 2), aligned(1)));
typedef short Halves __attribute__((vector_size(VECTOR_BYTES / 2), aligned(1)));

#define STREAM_BY(size, bits)                                                                      \
  typedef long long Part __attribute__((vector_size(size)));                                       \
  _Pragma("GCC unroll 16") for (size_t i = 0; i < bytes / size; i++)                               \
      STREAM(bits, (Part *)to + i, ((const Part *)from)[i]);

/* With a memcpy, the values would also be stored on the stack, in the way of the streams. */
INLINE void put(char *to, const void *from, size_t bytes, int stream) {
  if (!stream || (uintptr_t)to % 16) {
#pragma GCC unroll 16
    for (size_t i = 0; i < bytes / VECTOR_BYTES; i++) ((Doubles *)to)[i] = ((const Doubles *)from)[i];
#ifdef __AVX512F__
  } else if ((uintptr_t)to % 64 == 0) {
    STREAM_BY(64, 512)
#elif defined __AVX__
  } else if ((uintptr_t)to % 32 == 0) {
    STREAM_BY(32, 256)
#endif
  } else {
    STREAM_BY(16, )
  }
}

/* Takes a span of pairs of 32 bits, in which IN_PAIRS then finds each. */
#if defined __AVX512F__
#define IN_PAIRS(i, lane) (2 * (i) + (lane))

/* GCC would load each vector again for its second lane, which is dear where it crosses a line. */
INLINE void load_pairs(void *to, const char *from) {
#pragma GCC unroll 8
  for (int i = 0; i < SPAN / DOUBLES_IN_A_VECTOR; i++) {
    Doubles vector = ((const Doubles *)from)[i];
    __asm__("" : "+v"(vector));
    ((Doubles *)to)[i] = vector;
  }
}
#elif defined __AVX__
#define IN_PAIRS(i, lane) ((lane)*SPAN + (i))

INLINE Floats load_halves(const Halves *low, const Halves *high) {
  Floats both;
  __asm__("vmovups %1, %x0; vinsertf128 $1, %2, %0, %0" : "=&x"(both) : "m"(*low), "m"(*high));
  return both;
}

/* Shuffles between the halves of a vector are slow, so the loads do that part. */
INLINE void load_pairs(void *to, const char *from) {
  enum { VECTORS = SPAN / FLOATS_IN_A_VECTOR };
#pragma GCC unroll 8
  for (int i = 0; i < VECTORS; i++) {
    const Halves *part = (const Halves *)from + 4 * i;
    const Floats a = load_halves(part, part + 2), b = load_halves(part + 1, part + 3);
    Floats even, odd;
    __asm__("vshufps $0x88, %2, %1, %0" : "=x"(even) : "x"(a), "x"(b));
    __asm__("vshufps $0xdd, %2, %1, %0" : "=x"(odd) : "x"(a), "x"(b));
    ((Floats *)to)[i] = even, ((Floats *)to)[VECTORS + i] = odd;
  }
}
#endif

/* No compiler vectorises these conversions, and its header for them takes long to read. An asm
 * that wrote an element of an array would keep the array in memory. */
#ifdef __F16C__
INLINE Floats widen(Halves narrow) {
  Floats wide;
  __asm__("vcvtph2ps %1, %0" : "=v"(wide) : "v"(narrow));
  return wide;
}

INLINE Halves narrow(Floats wide) {
  Halves narrow;
  __asm__("vcvtps2ph $0, %1, %0" : "=v"(narrow) : "v"(wide));
  return narrow;
}

INLINE float widen_one(const char *from) {
  return widen((Halves){*AT(short, from)})[0];
}

#define EACH_VECTOR _Pragma("GCC unroll 8") for (int i = 0; i < SPAN / FLOATS_IN_A_VECTOR; i++)

INLINE void widen_span(float *to, const char *from) {
  EACH_VECTOR ((Floats *)to)[i] = widen(((const Halves *)from)[i]);
}

INLINE void narrow_span(void *to, const float *from) {
  EACH_VECTOR ((Halves *)to)[i] = narrow(((const Floats *)from)[i]);
}

INLINE void round_span(float *to, const float *from) {
  EACH_VECTOR ((Floats *)to)[i] = widen(narrow(((const Floats *)from)[i]));
}
#endif

/* ---- Folds along a row ----------------------------------------------------------------------- */

#define EACH_OF(count) _Pragma("omp simd") for (int i = 0; i < (count); i++)

/* Formulas take scalars. The array is gone once they are vectorised, since it outlives no loop. */
#define FOLD_INTO_VECTOR(Type, formula, totals, term)                                              \
  {                                                                                                \
    enum { COUNT = sizeof totals / sizeof(Type) };                                                 \
    _Alignas(64) Type lanes[COUNT];                                                                \
    *(__typeof__(totals) *)lanes = totals;                                                         \
    EACH_OF(COUNT) _Pragma("GCC unroll 32") for (int turn = 0; turn < SPAN / COUNT; turn++) {      \
      const int at = turn * COUNT + i;                                                             \
      lanes[i] = formula(lanes[i], term, 0);                                                       \
    }                                                                                              \
    totals = *(__typeof__(totals) *)lanes;                                                         \
  }

#define FOLD_VECTOR(Type, formula, at, totals)                                                     \
  {                                                                                                \
    _Alignas(64) Type lanes[sizeof totals / sizeof(Type)], total = *AT(Type, at);                  \
    *(__typeof__(totals) *)lanes = totals;                                                         \
    _Pragma("clang loop unroll(disable) vectorize(enable)")                                        \
    for (int i = 0; i < sizeof totals / sizeof(Type); i++) total = formula(total, lanes[i], 0);    \
    *AT(Type, at) = total;                                                                         \
  }

INLINE Doubles as_doubles(const void *values, int vector, size_t size) {
  if (size == sizeof(double)) return ((const Doubles *)values)[vector];
#ifdef __AVX__ /* GCC would convert each half apart */
  Doubles wide;
  __asm__("vcvtps2pd %1, %0" : "=v"(wide) : "v"(((const NarrowDoubles *)values)[vector]));
  return wide;
#else
  return __builtin_convertvector(((const NarrowDoubles *)values)[vector], Doubles);
#endif
}

enum { LANE_VECTORS = FOLD_LANES / DOUBLES_IN_A_VECTOR };

typedef struct {
  Doubles vectors[LANE_VECTORS];
} Lanes;

#define EACH_LANE_VECTOR _Pragma("GCC unroll 8") for (int i = 0; i < LANE_VECTORS; i++)

INLINE Lanes load_lanes(const char *from) {
  Lanes lanes;
  EACH_LANE_VECTOR lanes.vectors[i] = ((const Doubles *)from)[i];
  return lanes;
}

INLINE void store_lanes(char *to, Lanes lanes) {
  EACH_LANE_VECTOR ((Doubles *)to)[i] = lanes.vectors[i];
}

INLINE void fold_into_lanes(Lanes *lanes, const void *terms, size_t size, int multiplies) {
#pragma GCC unroll 4
  for (int turn = 0; turn < SPAN / FOLD_LANES; turn++) EACH_LANE_VECTOR {
    const Doubles term = as_doubles(terms, turn * LANE_VECTORS + i, size);
    lanes->vectors[i] = multiplies ? lanes->vectors[i] * term : lanes->vectors[i] + term;
  }
}

INLINE void fold_span(Lanes *lanes, const void *terms, size_t size, int multiplies, void *padded,
                      int64_t overlap) {
  if (__builtin_expect(overlap, 0)) {
    put(padded, terms, SPAN * size, 0);
    fold_into_lanes(lanes, (char *)padded + overlap * size, size, multiplies);
  } else {
    fold_into_lanes(lanes, terms, size, multiplies);
  }
}
