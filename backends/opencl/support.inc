/* The start of every OpenCL kernel: what ops/formula_support.h is to C. */
#pragma OPENCL FP_CONTRACT OFF

typedef char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef uchar uint8_t;
typedef ushort uint16_t;
typedef uint uint32_t;
typedef ulong uint64_t;

typedef uchar Bool;
typedef uchar Byte;
typedef ushort Half;
typedef float Single;
typedef uint2 Bytes8;
typedef uint4 Bytes16;

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define double_from_bits(bits) as_double((ulong)(bits))
#endif

#define float_from_bits(bits) as_float((uint)(bits))
#define bits_of_float(x) as_uint((float)(x))
#define swap_bytes16(x) as_ushort(as_uchar2((ushort)(x)).s10)
#define swap_bytes32(x) as_uint(as_uchar4((uint)(x)).s3210)
#define swap_bytes64(x) as_ulong(as_uchar8((ulong)(x)).s76543210)
#define mild_pow pow
#define quotient32(a, b) ((a) / (b))
#define invert_power_of_two(x) (1 / (x))
#define multiply_high64(a, b) mul_hi((ulong)(a), (ulong)(b))

/* These two need no cl_khr_fp16, and keep subnormals. */
static inline float float_from_half(ushort bits) {
  return vload_half(0, (const half *)&bits);
}

static inline ushort half_from_float(float x) {
  ushort bits;
  vstore_half_rte(x, 0, (half *)&bits);
  return bits;
}

static inline uint hidden(uint x) {
#if defined cl_nv_pragma_unroll || defined __NV_CL_C_VERSION
  asm("or.b32 %0, %1, %2;" : "=r"(x) : "r"(x), "r"((uint)get_group_id(1)));
#endif
  return x;
}

#define BEGIN_KERNEL                                                                               \
  const int32_t group = get_group_id(0), thread = get_local_id(0);                                 \
  __local ulong exchange[GROUP_SIZE];
#define MEMBER thread
#define PARTNERS(Type, x, bit)                                                                     \
  (barrier(CLK_LOCAL_MEM_FENCE), ((__local Type *)exchange)[thread] = x,                           \
   barrier(CLK_LOCAL_MEM_FENCE), ((__local Type *)exchange)[thread ^ (bit)])
#define COUNT_BEFORE(keep, total) count_before(keep, (__local uint *)exchange, total)

/* The first threads each add up a run of flags, and then every thread adds up those runs. */
static inline uint count_before(Bool keep, __local uint *shared, uint *total) {
  enum { RUN = GROUP_SIZE < 16 ? GROUP_SIZE : 16 };
  const uint thread = get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  shared[thread] = keep;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (thread < GROUP_SIZE / RUN)
    for (uint i = 1; i < RUN; i++) shared[thread * RUN + i] += shared[thread * RUN + i - 1];
  barrier(CLK_LOCAL_MEM_FENCE);
  uint before = shared[thread] - keep, all = 0;
  for (uint run = 0; run < GROUP_SIZE / RUN; run++) {
    const uint kept = shared[run * RUN + RUN - 1];
    before += run < thread / RUN ? kept : 0;
    all += kept;
  }
  *total = all;
  return before;
}
