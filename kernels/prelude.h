/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* All that differs between compiling a kernel as CUDA and as C. NVRTC has no standard headers, so
 * nothing in this folder includes one.
 *
 * A kernel is written for a whole block. It shares out its work with GPU_FOR_ALL, which on the GPU
 * strides over the block's threads and on the CPU is a plain loop. So a value that must survive
 * GPU_BARRIER lives in shared memory, and every thread reaches every barrier.
 *
 * Functions are inlined and their loops unrolled on the GPU. So an argument that is a constant in
 * the kernel's list works like a template parameter, and small arrays stay in registers. */
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef long long i64;

#define GPU_THREADS 128
#define GPU_WARP_SIZE 32

/* Runs a statement for each @i under @n. */
#define GPU_FOR_ALL(i, n) GPU_FOR_ALL_FROM (i, n, 0)

#ifdef __CUDACC__

#define GPU_FUNCTION static __device__ __forceinline__
#define GPU_RARE_FUNCTION static __device__ __noinline__

/* The same as GPU_FOR_ALL, but the first item goes to thread @first. */
#define GPU_FOR_ALL_FROM(i, n, first) \
  _Pragma ("unroll 1") for (int i = (threadIdx.x - (first)) % GPU_THREADS; i < (n); \
                            i += GPU_THREADS)
#define GPU_FOR_EACH_THREAD(i) for (int i = threadIdx.x, once_ = 1; once_; once_ = 0)
#define GPU_BARRIER() __syncthreads ()

/* To save registers, the compiler puts loads off until they are needed, and a thread then waits for
 * each in turn. It moves none past this instruction, which only signals to a profiler. */
#define GPU_ISSUE_LOADS() asm volatile("pmevent 0;" ::: "memory")

#define GPU_UNROLL _Pragma ("unroll")
#define GPU_UNROLL_BY_4 _Pragma ("unroll 4")
#define GPU_NO_UNROLL _Pragma ("unroll 1")
#define GPU_ALIGNED(n) __align__ (n)

/* For a variable that may be read before it is set, if nothing comes of that. C forbids it. */
#define GPU_UNSET

/* Lets a kernel index its argument without first copying it to local memory. */
#define GPU_IN_PLACE __grid_constant__

/* Reads memory that the kernel does not write. */
template <typename T>
GPU_FUNCTION T
gpu_read_only (const T *pointer)
{
  __builtin_assume (__isGlobal (pointer));
  return *pointer;
}

/* Starts to bring device memory into the cache that all multiprocessors share. */
#define gpu_prefetch(at) asm volatile("prefetch.global.L2 [%0];" ::"l"(at))

#define gpu_weigh_code(weight, code) ((weight) *__uint_as_float (code))
#define gpu_multiply_unfused __fmul_rn
#define gpu_funnel __funnelshift_r
#define gpu_count_bits __popc
#define gpu_bits_to_float __uint_as_float
#define gpu_float_to_bits __float_as_uint
#define gpu_saturate __saturatef
#define gpu_clamp_float(value, low, high) fminf (fmaxf (value, low), high)
#define gpu_abs fabsf
#define gpu_min_float fminf
#define gpu_max_float fmaxf
#define gpu_hypot_double hypot
#define gpu_atan_double atan

/* Each of these is one instruction. CUDA's own functions add more, for subnormal numbers. */
#define GPU_APPROXIMATION(name, instruction) \
  GPU_FUNCTION float name (float value) \
  { \
    float result; \
    asm(instruction ".approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value)); \
    return result; \
  }

GPU_APPROXIMATION (gpu_reciprocal, "rcp")
GPU_APPROXIMATION (gpu_sqrt, "sqrt")
GPU_APPROXIMATION (gpu_log2, "lg2")
GPU_APPROXIMATION (gpu_exp2, "ex2")

/* @at plus @a times @b, in device memory. Left to itself, the compiler takes up to five
 * instructions. */
GPU_FUNCTION u8 *
gpu_advance (const void *at, int a, int b)
{
  u8 *result;

  asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(result) : "r"(a), "r"(b), "l"(at));
  __builtin_assume (__isGlobal (result));
  return result;
}

GPU_FUNCTION u32
gpu_permute (u32 low, u32 high, u32 order)
{
  u32 result;

  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(order));
  return result;
}

GPU_FUNCTION u16
gpu_float_to_half (float value)
{
  u16 half;

  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
  return half;
}

#else

#define GPU_FUNCTION static inline __attribute__ ((unused))
#define GPU_RARE_FUNCTION GPU_FUNCTION

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define GPU_FOR_ALL_FROM(i, n, first) for (int i = ((void) (first), 0); i < (n); i++)
#define GPU_FOR_EACH_THREAD(i) GPU_FOR_ALL (i, GPU_THREADS)
#define GPU_BARRIER() ((void) 0)
#define GPU_ISSUE_LOADS() ((void) 0)
#define GPU_UNROLL
#define GPU_UNROLL_BY_4
#define GPU_NO_UNROLL
#define GPU_ALIGNED(n) __attribute__ ((aligned (n), may_alias))

#define GPU_UNSET = { 0 }

#define gpu_read_only(pointer) (*(pointer))
#define gpu_prefetch(at) ((void) (at))
#define gpu_advance(at, a, b) ((u8 *) (at) + (i64) (a) * (b))
#define gpu_weigh_code(weight, code) ((weight) *0x1p-126f * ((float) (int) (code) *0x1p-23f))
#define gpu_multiply_unfused(a, b) ((a) * (b))
#define gpu_reciprocal(value) (1 / (value))
#define gpu_count_bits __builtin_popcount
#define gpu_abs __builtin_fabsf
#define gpu_sqrt __builtin_sqrtf
#define gpu_log2 __builtin_log2f
#define gpu_exp2 __builtin_exp2f
#define gpu_hypot_double __builtin_hypot
#define gpu_atan_double __builtin_atan

/* The 32 bits of @high:@low above the lowest @shift, which is under 32. */
GPU_FUNCTION u32
gpu_funnel (u32 low, u32 high, u32 shift)
{
  return (u32) (((unsigned long long) high << 32 | low) >> shift);
}

/* Byte k of the result is the byte of @high:@low that digit k of @order picks. */
GPU_FUNCTION u32
gpu_permute (u32 low, u32 high, u32 order)
{
  const unsigned long long bytes = (unsigned long long) high << 32 | low;

  return (u8) (bytes >> 8 * (order & 7)) | (u32) (u8) (bytes >> 8 * (order >> 4 & 7)) << 8 |
      (u32) (u8) (bytes >> 8 * (order >> 8 & 7)) << 16 |
      (u32) (u8) (bytes >> 8 * (order >> 12 & 7)) << 24;
}

typedef union {
  u32 bits;
  float value;
} GpuFloatBits;

GPU_FUNCTION float
gpu_bits_to_float (u32 bits)
{
  return (GpuFloatBits){ .bits = bits }.value;
}

GPU_FUNCTION u32
gpu_float_to_bits (float value)
{
  return (GpuFloatBits){ .value = value }.bits;
}

/* To the nearest binary16, for a @value that is a number. */
GPU_FUNCTION u16
gpu_float_to_half (float value)
{
  const u32 sign = gpu_float_to_bits (value) >> 16 & 0x8000;
  const float size = __builtin_fabsf (value);
  const u32 bits = gpu_float_to_bits (size);

  if (size >= 65520)
    return (u16) (sign | 0x7c00);
  if (size < 0x1p-14f)
    return (u16) (sign | (gpu_float_to_bits (size + 0.5f) - gpu_float_to_bits (0.5f)));
  return (u16) (sign | (bits - ((127 - 15) << 23) + 0xfff + (bits >> 13 & 1)) >> 13);
}

/* These two give @b if @a is not a number. */
GPU_FUNCTION float
gpu_min_float (float a, float b)
{
  return a < b ? a : b;
}

GPU_FUNCTION float
gpu_max_float (float a, float b)
{
  return a > b ? a : b;
}

GPU_FUNCTION float
gpu_clamp_float (float value, float low, float high)
{
  return gpu_min_float (gpu_max_float (value, low), high);
}

GPU_FUNCTION float
gpu_saturate (float value)
{
  return gpu_clamp_float (value, 0, 1);
}

#endif

/* Access through these is one instruction on the GPU, where it must be aligned. UBSan checks that
 * on the CPU. */
typedef struct GPU_ALIGNED (2) {
  u16 v;
} GpuHalfWord;

typedef struct GPU_ALIGNED (4) {
  u32 v;
} GpuWord;

typedef struct GPU_ALIGNED (8) {
  u32 v[2];
} GpuWord2;

typedef struct GPU_ALIGNED (16) {
  u32 v[4];
} GpuWord4;

typedef struct GPU_ALIGNED (8) {
  float v[2];
} GpuFloat2;

typedef struct GPU_ALIGNED (16) {
  float v[4];
} GpuFloat4;

GPU_FUNCTION int
gpu_min (int a, int b)
{
  return a < b ? a : b;
}

GPU_FUNCTION int
gpu_max (int a, int b)
{
  return a > b ? a : b;
}

GPU_FUNCTION int
gpu_clamp (int value, int low, int high)
{
  return gpu_max (gpu_min (value, high), low);
}

/* For a @base that is not negative. */
GPU_FUNCTION float
gpu_pow (float base, float exponent)
{
  return gpu_exp2 (exponent * gpu_log2 (base));
}

/* Adding this to a float under 2^22 leaves it, rounded to the nearest even, in the low bits. That
 * is several times faster on a GPU than its conversion instructions, and has no bias. */
#define GPU_ROUNDER 12582912.0f
#define GPU_ROUNDER_BITS 0x4b400000

/* gpu_weigh_code() multiplies a code by a weight and by 2^-149, which is what the code's bits are
 * worth as a subnormal float. So a GPU needs no conversion. Weights make up for most of that. */
#define GPU_WEIGHT_SCALE 0x1p126f
#define GPU_WEIGHED_UNIT 0x1p-23f

/* The place of a column of GpuFloat4 in shared memory. The gaps keep threads that are 2, 4 or 8
 * columns apart in different banks. */
#define GPU_SKEWED(column) ((column) + ((column) >> 3))

/* A number to divide by. Its product with the dividend must be under 2^24, and the quotient under
 * 256.
 */
typedef struct {
  int value;
  u32 inverse;
} GpuDivisor;

GPU_FUNCTION GpuDivisor
gpu_get_divisor (int value)
{
  const GpuDivisor divisor = { value, (1u << 24) / (u32) gpu_max (value, 1) + 1 };

  return divisor;
}

GPU_FUNCTION int
gpu_divide (int dividend, GpuDivisor divisor)
{
  return (int) ((u32) dividend * divisor.inverse >> 24);
}

GPU_FUNCTION float
gpu_mix (float a, float b, float weight)
{
  return a + weight * (b - a);
}
