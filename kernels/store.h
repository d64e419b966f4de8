/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Rounding values to codes, and storing them in any layout. Every choice here is the same for a
 * whole block, and is made once for four pixels. */
#pragma once

#include "load.h"

GPU_FUNCTION void
gpu_store_aligned (u8 *at, int size, int access, const u32 *words)
{
  GPU_UNROLL
  for (int i = 0; i < size / access; i++) {
    const u32 *from = words + i * access / 4;

    if (access == 16) {
      const GpuWord4 value = { { from[0], from[1], from[2], from[3] } };
      ((GpuWord4 *) at)[i] = value;
    } else if (access == 8) {
      const GpuWord2 value = { { from[0], from[1] } };
      ((GpuWord2 *) at)[i] = value;
    } else if (access == 4) {
      ((GpuWord *) at)[i].v = from[0];
    } else {
      ((GpuHalfWord *) at)[i].v = (u16) (from[0] >> 16 * (i % 2));
    }
  }
}

/* Where a run of texels goes, and the columns that may be written. */
typedef struct {
  int x, y, n;
  int left, right;
} GpuSpan;

/* Stores the texels of @step bytes in @words, which it may change. */
GPU_FUNCTION void
gpu_store_words (const GpuOutput *output, GpuSpan span, int step, u32 *words)
{
  u8 *at = output->data + (i64) span.y * output->stride + (u32) (span.x * step);
  const int size = span.n * step, access = gpu_access_size (size);
  const int narrow = access > 4 ? 4 : 2;
  const int is_whole = span.x >= span.left && span.x + span.n <= span.right;

  if (is_whole && ((i64) at & (access - 1)) == 0) {
    gpu_store_aligned (at, size, access, words);
  } else if (is_whole && access > 2 && ((i64) at & (narrow - 1)) == 0) {
    gpu_store_aligned (at, size, narrow, words);
  } else {
    GPU_NO_UNROLL
    for (int k = 0; k < gpu_min (span.right - span.x, span.n) * step; k++) {
      if (k >= (span.left - span.x) * step)
        at[k] = (u8) words[0];
      GPU_UNROLL
      for (int i = 0; 4 * i < size; i++)
        words[i] = gpu_funnel (words[i], 4 * i + 4 < size ? words[i + 1] : 0, 8);
    }
  }
}

/* Stores texels that are each in the low bytes of a word. Bit s of @steps is set if they may have s
 * bytes. */
GPU_FUNCTION void
gpu_store_texels (const GpuTarget *target, int c, GpuSpan span, int step, u32 steps, u32 *t)
{
  const GpuOutput *output = &target->outputs[c];

  if (steps & 1 << 1 && step == 1) {
    u32 word = gpu_permute (t[0], t[1], 0x40);

    if (span.n == 4)
      word = gpu_permute (word, gpu_permute (t[2], t[3], 0x40), 0x5410);
    gpu_store_words (output, span, 1, &word);
  } else if (steps & 1 << 3 && step == 3) {
    u32 words[] = { gpu_permute (t[0], t[1], 0x4210), gpu_permute (t[1], t[2], 0x5421),
      gpu_permute (t[2], t[3], 0x6542) };

    gpu_store_words (output, span, 3, words);
  } else if (steps & 1 << 4 && step == 4) {
    gpu_store_words (output, span, 4, t);
  } else {
    u32 words[] = { gpu_permute (t[0], t[1], target->byte_order),
      gpu_permute (t[2], t[3], target->byte_order) };

    gpu_store_words (output, span, 2, words);
  }
}

/* The nearest code to a @value that is within a few million of zero. */
GPU_FUNCTION u32
gpu_quantise (const GpuOutput *output, float value)
{
  const int code = (int) gpu_float_to_bits (value + GPU_ROUNDER) - GPU_ROUNDER_BITS;

  return gpu_max (gpu_min (code, output->most), 0);
}

/* The rank of a pixel in Bayer's 8x8 matrix. That of (a ^ b, y) is the xor of (a, y) and (b, 0). */
GPU_FUNCTION u32
gpu_dither_rank (int x, int y)
{
  const int a = x ^ y;

  return (a & 1) << 5 | (y & 1) << 4 | (a & 2) << 2 | (y & 2) << 1 | (a & 4) >> 1 | (y & 4) >> 2;
}

GPU_FUNCTION void
gpu_dither (const GpuTarget *target, int components, GpuSpan span, GpuQuad *quad)
{
  /* As the bits of a float, this has the rank in sixty-fourths above one. */
  const u32 first = 0x3f800000 | gpu_dither_rank (span.x, span.y) << 17;

  GPU_UNROLL
  for (int i = 0; i < span.n; i++) {
    const float offset = gpu_bits_to_float (first ^ gpu_dither_rank (i, 0) << 17) - 95.5f / 64;

    GPU_UNROLL
    for (int c = 0; c < 3; c++) {
      if (components >> c & 1)
        quad->v[c][i] += target->outputs[c].dither * offset;
    }
  }
}

/* Stores the @count components from @c on, which lie side by side as floats of @size bytes. */
GPU_FUNCTION void
gpu_store_floats (
    const GpuTarget *target, int c, int count, int size, GpuSpan span, const GpuQuad *quad)
{
  u32 words[12];

  GPU_UNROLL
  for (int k = 0; k < 4 * count; k++) {
    const GpuOutput *output = &target->outputs[c + k % count];
    const float code = quad->v[c + k % count][k / count];
    const float value =
        gpu_clamp_float (code, target->low, target->high) * output->gain + output->bias;

    if (size == 4)
      words[k] = gpu_float_to_bits (value);
    else if (k % 2 == 0)
      words[k / 2] = gpu_float_to_half (value);
    else
      words[k / 2] |= (u32) gpu_float_to_half (value) << 16;
  }
  gpu_store_words (&target->outputs[c], span, count * size, words);
}

GPU_FUNCTION void
gpu_store_float_planes (
    const GpuTarget *target, int components, int size, GpuSpan span, const GpuQuad *quad)
{
  if (components == GPU_ALL_COMPONENTS && target->layout == GPU_LAYOUT_PACKED) {
    gpu_store_floats (target, 0, 3, size, span, quad);
    return;
  }
  GPU_UNROLL
  for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
    if (components >> c & 1 && target->outputs[c].data)
      gpu_store_floats (target, c, 1, size, span, quad);
  }
}

/* Adds component @c to word @w of four texels. */
GPU_FUNCTION void
gpu_place (const GpuTarget *target, int c, int w, const GpuQuad *quad, u32 *texels)
{
  GPU_UNROLL
  for (int i = 0; i < 4; i++)
    texels[i] += gpu_quantise (&target->outputs[c], quad->v[c][i]) * target->outputs[c].place[w];
}

GPU_FUNCTION void
gpu_pack_pixels (const GpuTarget *target, int w, const GpuQuad *quad, u32 *texels)
{
  GPU_UNROLL
  for (int i = 0; i < 4; i++)
    texels[i] = target->filler[w];
  GPU_UNROLL
  for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
    if (c != GPU_ALPHA || target->outputs[c].data)
      gpu_place (target, c, w, quad, texels);
  }
}

GPU_FUNCTION void
gpu_store_packed (const GpuTarget *target, GpuSpan span, const GpuQuad *quad)
{
  u32 low[4], high[4];

  gpu_pack_pixels (target, 0, quad, low);
  if (target->outputs[0].step == 8) {
    gpu_pack_pixels (target, 1, quad, high);

    u32 words[] = { low[0], high[0], low[1], high[1], low[2], high[2], low[3], high[3] };
    gpu_store_words (&target->outputs[0], span, 8, words);
  } else {
    gpu_store_texels (target, 0, span, target->outputs[0].step, 1 << 2 | 1 << 3 | 1 << 4, low);
  }
}

/* Stores those of @components that the target has. It is not packed 4:2:2. */
GPU_FUNCTION void
gpu_store (const GpuTarget *target, int components, GpuSpan span, GpuQuad quad)
{
  /* Only pictures with no subsampling have floats. */
  if (span.n == 4 && components & GPU_CHROMA && target->float_size) {
    if (target->float_size == 4)
      gpu_store_float_planes (target, components, 4, span, &quad);
    else
      gpu_store_float_planes (target, components, 2, span, &quad);
    return;
  }

  if (target->dithers)
    gpu_dither (target, components, span, &quad);
  if (components == GPU_ALL_COMPONENTS && target->layout == GPU_LAYOUT_PACKED) {
    gpu_store_packed (target, span, &quad);
    return;
  }

  const int is_semi_planar = target->layout == GPU_LAYOUT_SEMI_PLANAR;
  GPU_UNROLL
  for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
    const GpuOutput *output = &target->outputs[c];
    u32 texels[4] = { 0, 0, 0, 0 };

    if (!(components >> c & 1) || !output->data || (c == 2 && is_semi_planar))
      continue;

    gpu_place (target, c, 0, &quad, texels);
    if (c == 1 && is_semi_planar)
      gpu_place (target, 2, 0, &quad, texels);
    gpu_store_texels (target, c, span, output->step, 1 << 1 | 1 << 2 | (c == 1) << 4, texels);
  }
}

/* Stores the four luma samples and the two chroma samples of @quad. A texel here is one luma sample
 * and one of Cb or Cr, which have a place in even texels and one in odd texels. */
GPU_FUNCTION void
gpu_store_packed_422 (const GpuTarget *target, GpuSpan span, GpuQuad quad)
{
  const GpuSpan chroma = { span.x / 2, span.y, 2, 0, 0 };
  u32 texels[4] = { 0, 0, 0, 0 };

  if (target->dithers) {
    gpu_dither (target, GPU_LUMA_AND_ALPHA, span, &quad);
    gpu_dither (target, GPU_CHROMA, chroma, &quad);
  }
  gpu_place (target, 0, 0, &quad, texels);
  GPU_UNROLL
  for (int i = 0; i < 4; i++) {
    GPU_UNROLL
    for (int c = 1; c < 3; c++)
      texels[i] +=
          gpu_quantise (&target->outputs[c], quad.v[c][i / 2]) * target->outputs[c].place[i % 2];
  }
  span.right += span.right % 2;
  gpu_store_texels (target, 0, span, target->outputs[0].step, 1 << 2 | 1 << 4, texels);
}
