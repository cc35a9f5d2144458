// Makes a CUDA kernel, in the file KERNEL, a library for the double of libcuda. It includes no
// system header, since a kernel has none and declares the same names itself.
#include "emulation.h"

static Thread running;

struct Index {
  const unsigned &x, y = 0;
};

static const Index blockIdx{running.block}, threadIdx{running.number};

#define __device__
#define __global__
#define __shared__ static
#define __syncthreads running.await_block
#define __noinline__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __popc __builtin_popcount

typedef unsigned long long Word;

static unsigned __ballot_sync(unsigned, bool vote) {
  const Word *offered = running.exchange(vote);
  unsigned votes = 0;
  for (int lane = 0; lane < 32; lane++) votes |= offered[lane] << lane;
  return votes;
}

template <class T> static T __shfl_xor_sync(unsigned, T x, int bit) {
  Word bits = 0;
  __builtin_memcpy(&bits, &x, sizeof x);
  __builtin_memcpy(&x, &running.exchange(bits)[running.number % 32 ^ bit], sizeof x);
  return x;
}

static unsigned __brev(unsigned x) {
  unsigned reversed = 0;
  for (int i = 0; i < 32; i++) reversed |= (x >> i & 1) << (31 - i);
  return reversed;
}

struct alignas(8) uint2 {
  unsigned x, y;
};

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

#define __uint_as_float(x) __builtin_bit_cast(float, (unsigned)(x))
#define __float_as_uint(x) __builtin_bit_cast(unsigned, (float)(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, (double)(x))

static Word __umul64hi(Word a, Word b) {
  return (unsigned __int128)a * b >> 64;
}

static unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  unsigned result = 0;
  for (int i = 0; i < 4; i++)
    result |= (((Word)high << 32 | low) >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

// ---- Maths: the host's, so its errors say nothing about those of a GPU

#define UNARY(name)                                                                                \
  static inline float name(float x) { return __builtin_##name##f(x); }                             \
  static inline double name(double x) { return __builtin_##name(x); }
#define BINARY(name)                                                                               \
  static inline float name(float x, float y) { return __builtin_##name##f(x, y); }                 \
  static inline double name(double x, double y) { return __builtin_##name(x, y); }

namespace maths {
UNARY(sqrt) UNARY(fabs) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(rint) UNARY(cbrt) UNARY(erf)
UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p)
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan)
UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh)
BINARY(copysign) BINARY(fmod) BINARY(pow) BINARY(atan2)
}
using namespace maths;

// ---- PTX: each asm statement has become a call. Fields go bit by bit, as the manual defines them

template <class T> static void bfe(T &result, T x, unsigned pos, unsigned len) {
  const unsigned top = 8 * sizeof x - 1;
  pos &= 0xff, len &= 0xff;
  const Word sign = (T)-1 < 0 && len ? x >> (pos + len - 1 < top ? pos + len - 1 : top) & 1 : 0;
  Word bits = 0;
  for (unsigned i = 0; i <= top; i++) bits |= (i < len && pos + i <= top ? x >> (pos + i) & 1 : sign) << i;
  result = bits;
}

template <class T> static void bfi(T &result, T value, T base, unsigned pos, unsigned len) {
  pos &= 0xff, len &= 0xff;
  for (unsigned i = 0; i < len && pos + i < 8 * sizeof base; i++)
    base = (base & ~((T)1 << (pos + i))) | (value >> i & 1) << (pos + i);
  result = base;
}

#define ptx_bfe_u32 bfe<unsigned>
#define ptx_bfe_s32 bfe<int>
#define ptx_bfe_u64 bfe<Word>
#define ptx_bfe_s64 bfe<long long>
#define ptx_bfi_b32 bfi<unsigned>
#define ptx_bfi_b64 bfi<Word>
#define ptx_or_b32(result, a, b) (result = a | b)
#define ptx_cvt_f32_f16(x, half) (x = __builtin_bit_cast(_Float16, half))
#define ptx_cvt_rn_f16_f32(half, x) (half = __builtin_bit_cast(unsigned short, (_Float16)x))
#define ptx_mov_u32_laneid(x) (x = running.number % 32)
#define ptx_mov_u32_lanemask_lt(x) (x = (1u << running.number % 32) - 1)

#include KERNEL

extern "C" const Emulation emulation = {
    ARCHITECTURE, GROUP_SIZE, sizeof(Arguments), &running,
    [](char *const *pointers, const void *arguments) {
      stage(pointers[0], pointers[1], *(const Arguments *)arguments);
    }};
