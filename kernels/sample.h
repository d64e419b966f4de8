/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading and writing samples. */
#pragma once

#include "args.h"

/* Adding this to a float under 2^22 leaves it, rounded to the nearest even, in the low bits. That
 * is several times faster on a GPU than its conversion instructions, and has no bias. */
#define GPU_ROUNDER 12582912.0f
#define GPU_ROUNDER_BITS 0x4b400000u

/* Byte @k of @word as a centred sample. */
GPU_FUNCTION float
gpu_centre_byte (u32 word, int k)
{
  return gpu_bits_to_float (gpu_permute (word, GPU_ROUNDER_BITS, 0x7650 + k)) - (GPU_ROUNDER + 128);
}

/* @value as a code of @depth bits. */
GPU_FUNCTION u32
gpu_quantise (float value, int depth)
{
  const u32 most = (1u << depth) - 1;

  return gpu_float_to_bits (gpu_clamp_float (value, 0, (float) most) + GPU_ROUNDER) & most;
}

/* @value, from 0 to 1, as a code in the result's lowest byte. The next byte is 0xff. */
GPU_FUNCTION u32
gpu_quantise_unit (float value)
{
  return gpu_float_to_bits (gpu_saturate (value) * 255 + (GPU_ROUNDER + 0xff00));
}

/* The lowest bytes of four words, as one. */
GPU_FUNCTION u32
gpu_pack_bytes (u32 a, u32 b, u32 c, u32 d)
{
  return gpu_permute (gpu_permute (a, b, 0x40), gpu_permute (c, d, 0x40), 0x5410);
}

GPU_FUNCTION u8 *
gpu_row (const GpuPlanes *planes, int plane, int y)
{
  return planes->data[plane] + (i64) y * planes->stride[plane];
}

/* A row of a picture between two passes. */
GPU_FUNCTION GpuFloat4 *
gpu_float_row (const GpuPlanes *planes, int y)
{
  return (GpuFloat4 *) gpu_row (planes, 0, y);
}

/* The bytes of @word that @picks name, as gpu_faint_byte() gives them. */
GPU_FUNCTION GpuFloat4
gpu_faint_pixel (u32 word, const int *picks)
{
  const GpuFloat4 pixel = { { gpu_faint_byte (word, picks[0]), gpu_faint_byte (word, picks[1]),
      gpu_faint_byte (word, picks[2]), gpu_faint_byte (word, picks[3]) } };
  return pixel;
}

/* The first weight of output @i. */
GPU_FUNCTION const float *
gpu_weights (const int *tables, const GpuAxis *axis, int i)
{
  return (const float *) tables + (axis->weights + i);
}

GPU_FUNCTION u32
gpu_load_word (const u8 *at)
{
  return ((const GpuWord *) at)->v;
}

GPU_FUNCTION u32
gpu_load_half_word (const u8 *at)
{
  return ((const GpuHalfWord *) at)->v;
}

/* Up to four bytes, at any alignment. */
GPU_FUNCTION u32
gpu_load_bytes (const u8 *at, int count)
{
  u32 word = 0;

  GPU_UNROLL
  for (int k = 0; k < 4; k++) {
    if (k < count)
      word |= (u32) at[k] << 8 * k;
  }
  return word;
}

/* The centred sample in the word at @at, which need not be aligned. */
GPU_FUNCTION float
gpu_load_sample (const GpuComponent *component, const u8 *at)
{
  u32 word = gpu_load_bytes (at, component->size);

  if (component->depth == GPU_FLOAT_DEPTH)
    return gpu_bits_to_float (word);

  if (component->big_endian)
    word = gpu_permute (word, 0, 0x4401);

  const u32 code = word >> component->shift & ((1u << component->depth) - 1);
  return gpu_bits_to_float (code | GPU_ROUNDER_BITS) -
      gpu_bits_to_float (1u << (component->depth - 1) | GPU_ROUNDER_BITS);
}

/* For a component that has its word, of one or two bytes, to itself. */
GPU_FUNCTION void
gpu_store_sample (const GpuPlanes *planes, const GpuComponent *component, int x, int y, u32 code)
{
  u8 *at = gpu_row (planes, component->plane, y) + (component->offset + x * component->step);
  const u32 word = code << component->shift;

  if (component->size == 1)
    *at = (u8) word;
  else
    ((GpuHalfWord *) at)->v = (u16) (component->big_endian ? gpu_permute (word, 0, 0x4401) : word);
}
