/* The start of every CUDA kernel. NVRTC has no headers, but knows the maths functions. */
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long long uint64_t;

typedef uint8_t Bool;
typedef uint8_t Byte;
typedef uint16_t Half;
typedef float Single;
typedef uint2 Bytes8;
typedef uint4 Bytes16;

#define INLINE static __device__ __forceinline__
#define INFINITY __uint_as_float(0x7f800000)

#define float_from_bits __uint_as_float
#define bits_of_float __float_as_uint
#define double_from_bits __longlong_as_double
#define multiply_high64 __umul64hi
#define mild_pow pow
#define quotient32(a, b) ((a) / (b))

INLINE uint16_t swap_bytes16(uint16_t x) {
  return __byte_perm(x, 0, 0x4401);
}

INLINE uint32_t swap_bytes32(uint32_t x) {
  return __byte_perm(x, 0, 0x0123);
}

INLINE uint64_t swap_bytes64(uint64_t x) {
  return (uint64_t)swap_bytes32(x) << 32 | swap_bytes32(x >> 32);
}

INLINE float invert_power_of_two(float x) {
  return float_from_bits(0x7f000000 - bits_of_float(x));
}

INLINE double invert_power_of_two(double x) {
  return double_from_bits(0x7fe0000000000000 - __double_as_longlong(x));
}

INLINE float float_from_half(uint16_t half) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(half));
  return x;
}

INLINE uint16_t half_from_float(float x) {
  uint16_t half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(x));
  return half;
}

/* The compiler cannot look into the statement, and the assembler cannot know that this is 0. */
INLINE uint32_t hidden(uint32_t x) {
  const uint32_t zero = blockIdx.y;
  asm("or.b32 %0, %1, %2;" : "=r"(x) : "r"(x), "r"(zero));
  return x;
}

/* ---- Bit fields ------------------------------------------------------------------------------ */

/* bfe and bfi read only the low byte of a position or length; a shift reads all of its count. */
INLINE uint32_t saturated(uint64_t count) {
  return count < 255 ? count : 255;
}

INLINE uint32_t extract_field32(uint32_t x, uint32_t pos, uint32_t len) {
  pos = saturated(pos), len = saturated(len);
  asm("bfe.u32 %0, %1, %2, %3;" : "=r"(x) : "r"(x), "r"(pos), "r"(len));
  return x;
}

INLINE uint64_t extract_field64(uint64_t x, uint64_t pos, uint64_t len) {
  asm("bfe.u64 %0, %1, %2, %3;" : "=l"(x) : "l"(x), "r"(saturated(pos)), "r"(saturated(len)));
  return x;
}

INLINE int32_t extract_signed_field32(int32_t x, uint32_t pos, uint32_t len) {
  asm("bfe.s32 %0, %1, %2, %3;" : "=r"(x) : "r"(x), "r"(pos), "r"(len));
  return x;
}

INLINE int64_t extract_signed_field64(int64_t x, uint32_t pos, uint32_t len) {
  asm("bfe.s64 %0, %1, %2, %3;" : "=l"(x) : "l"(x), "r"(pos), "r"(len));
  return x;
}

INLINE uint32_t insert_field32(uint32_t value, uint32_t x, uint32_t pos, uint32_t len) {
  pos = saturated(pos), len = saturated(len);
  asm("bfi.b32 %0, %1, %2, %3, %4;" : "=r"(x) : "r"(value), "r"(x), "r"(pos), "r"(len));
  return x;
}

INLINE uint64_t insert_field64(uint64_t value, uint64_t x, uint64_t pos, uint64_t len) {
  const uint32_t at = saturated(pos), count = saturated(len);
  asm("bfi.b64 %0, %1, %2, %3, %4;" : "=l"(x) : "l"(value), "l"(x), "r"(at), "r"(count));
  return x;
}

/* ---- The start ------------------------------------------------------------------------------- */

/* From sm_90 on a kernel may start before the last one's results are visible, and waits for them
 * here. That closes most of the gap between the two. */
INLINE void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

#define BEGIN_KERNEL                                                                               \
  const int32_t group = blockIdx.x, thread = threadIdx.x;                                          \
  await_earlier_kernels();

/* ---- Warps ----------------------------------------------------------------------------------- */

INLINE int32_t lane_id() {
  int32_t lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}

#define MEMBER lane_id()
#define PARTNERS(Type, x, bit) (Type) __shfl_xor_sync(0xffffffff, x, bit)
#define COUNT_BEFORE count_before
#define SHARED __shared__
#define await_group __syncthreads

INLINE uint32_t vote(Bool bit) {
  return __ballot_sync(0xffffffff, bit);
}

INLINE uint32_t mirror_bytes(uint32_t x) {
  return swap_bytes32(__brev(x));
}

INLINE uint32_t count_before(Bool keep, uint32_t *total) {
  uint32_t lower_lanes;
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(lower_lanes));
  const uint32_t votes = vote(keep);
  *total = __popc(votes);
  return __popc(votes & lower_lanes);
}
