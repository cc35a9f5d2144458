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

INLINE Doubles as_doubles(const char *values, int vector, size_t size) {
  if (size == sizeof(double)) return ((const Doubles *)values)[vector];
#ifdef __AVX__ /* GCC would convert each half apart */
  Doubles wide;
  __asm__("vcvtps2pd %1, %0" : "=v"(wide) : "m"(((const NarrowDoubles *)values)[vector]));
  return wide;
#else
  return __builtin_convertvector(((const NarrowDoubles *)values)[vector], Doubles);
#endif
}

enum { SUM_VECTORS = FOLD_LANES / DOUBLES_IN_A_VECTOR };

/* Adds a group to the running totals of its row, and after its last group moves on to the next. */
INLINE void add_group(Cursor *totals, Doubles *sums, const char *values, size_t size, int place,
                      int row_groups) {
#pragma GCC unroll 8
  for (int i = 0; i < SUM_VECTORS; i++) {
    if (place == 0) sums[i] = ((Doubles *)totals->at)[i];
#pragma GCC unroll 4
    for (int j = 0; j < GROUP / FOLD_LANES; j++)
      sums[i] += as_doubles(values, j * SUM_VECTORS + i, size);
    if (place + 1 == row_groups) ((Doubles *)totals->at)[i] = sums[i];
  }
  if (place + 1 == row_groups) totals->at += totals->stride;
}
