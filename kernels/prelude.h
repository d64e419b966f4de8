/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* All that differs between compiling a kernel as CUDA and as C. NVRTC has no standard headers, so
 * nothing in this folder includes one.
 *
 * A kernel is written for a whole block. It shares out its work with GPU_FOR_X and GPU_FOR_Y, or
 * GPU_FOR_ALL, which on the GPU stride over the block's threads and on the CPU are plain loops. So
 * a value that must survive GPU_BARRIER lives in shared memory, and every thread reaches every
 * barrier. GPU_ROW_BARRIER goes inside GPU_FOR_Y, and waits only for the threads of that row. */
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef long long i64;

#define GPU_BLOCK_WIDTH 32
#define GPU_BLOCK_HEIGHT 8

#define GPU_FULL_BOOST 8.5070591730234616e37f /* 2^126 */

#ifdef __CUDACC__

#define GPU_FUNCTION static __device__ __forceinline__
#define GPU_FOR_X(i, n) for (int i = threadIdx.x % GPU_BLOCK_WIDTH; i < (n); i += GPU_BLOCK_WIDTH)
#define GPU_FOR_Y(i, n) for (int i = threadIdx.y % GPU_BLOCK_HEIGHT; i < (n); i += GPU_BLOCK_HEIGHT)
#define GPU_FOR_ALL(i, n) \
  for (int i = threadIdx.y * GPU_BLOCK_WIDTH + threadIdx.x; i < (n); \
       i += GPU_BLOCK_WIDTH * GPU_BLOCK_HEIGHT)
#define GPU_BARRIER() __syncthreads ()
#define GPU_ROW_BARRIER() __syncwarp ()
#define GPU_UNROLL _Pragma ("unroll")
#define GPU_UNROLL_BY_3 _Pragma ("unroll 3")
#define GPU_NO_UNROLL _Pragma ("unroll 1")
#define GPU_ALIGNED(n) __align__ (n)

/* Lets a kernel index its argument without first copying it to local memory. */
#if __CUDA_ARCH__ >= 700
#define GPU_IN_PLACE __grid_constant__
#else
#define GPU_IN_PLACE
#endif

#define gpu_permute __byte_perm
#define gpu_bits_to_float __uint_as_float
#define gpu_float_to_bits __float_as_uint
#define gpu_saturate __saturatef
#define gpu_clamp_float(value, low, high) fminf (fmaxf (value, low), high)
#define gpu_min_float fminf
#define gpu_max_float fmaxf
#define gpu_divide __fdividef
#define gpu_sqrt sqrtf
#define gpu_log2 __log2f
#define gpu_exp2 exp2f

GPU_FUNCTION u16
gpu_float_to_half (float value)
{
  u16 half;

  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
  return half;
}

/* A byte in a float's third is a subnormal number, or nearly: exact, and one instruction. */
#define GPU_BYTE_BOOST GPU_FULL_BOOST
#define gpu_faint_byte(word, k) __uint_as_float (__byte_perm (word, 0, 0x4044 + ((k) << 8)))

#else

/* With a sanitizer's checks in every copy, compiling would take many minutes. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define GPU_FUNCTION static inline __attribute__ ((unused))
#define GPU_UNROLL
#else
#define GPU_FUNCTION static inline __attribute__ ((always_inline, unused))
#define GPU_UNROLL _Pragma ("GCC unroll 4")
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define GPU_FOR_X(i, n) for (int i = 0; i < (n); i++)
#define GPU_FOR_Y(i, n) for (int i = 0; i < (n); i++)
#define GPU_FOR_ALL(i, n) for (int i = 0; i < (n); i++)
/* NOLINTEND(bugprone-macro-parentheses) */
#define GPU_BARRIER() ((void) 0)
#define GPU_ROW_BARRIER() ((void) 0)
#define GPU_UNROLL_BY_3

#define GPU_NO_UNROLL
#define GPU_ALIGNED(n) __attribute__ ((aligned (n), may_alias))

/* Byte k of the result is the byte of @high:@low that digit k of @order picks. */
GPU_FUNCTION u32
gpu_permute (u32 low, u32 high, u32 order)
{
  const unsigned long long bytes = (unsigned long long) high << 32 | low;
  u32 result = 0;

  GPU_UNROLL
  for (int k = 0; k < 4; k++)
    result |= (u32) (bytes >> 8 * (order >> 4 * k & 7) & 0xff) << 8 * k;
  return result;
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

#define gpu_divide(a, b) ((a) / (b))
#define gpu_sqrt __builtin_sqrtf
#define gpu_log2 __builtin_log2f
#define gpu_exp2 __builtin_exp2f

/* Byte @k of @word, or zero if @k is 4, on a scale where 128 times GPU_BYTE_BOOST is one. Fold that
 * factor into a weight under 4. */
#define GPU_BYTE_BOOST 1.0f
#define gpu_faint_byte(word, k) ((float) ((i64) (word) >> 8 * (k) &0xff) / 128)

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
  return gpu_min (gpu_max (value, low), high);
}

/* For a @base that is not negative. */
GPU_FUNCTION float
gpu_pow (float base, float exponent)
{
  return gpu_exp2 (exponent * gpu_log2 (base));
}

/* Adds @weight times @pixel to @sum. */
GPU_FUNCTION void
gpu_accumulate (GpuFloat4 *sum, float weight, GpuFloat4 pixel)
{
  GPU_UNROLL
  for (int k = 0; k < 4; k++)
    sum->v[k] += weight * pixel.v[k];
}
