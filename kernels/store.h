/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Rounding values to codes, and storing them in any layout. Every choice here is the same for a
 * whole block, and is made once for a cell. */
#pragma once

#include "load.h"

/* Where a cell goes. Its size must be a constant. */
typedef struct {
  int width, height;
  int x, y;
  int left, right, bottom; /* nothing outside these is written */
  int is_whole;            /* it lies within them */
  int is_packed;           /* a constant too */
  int is_aligned;          /* a constant: the host knows it to be whole and aligned */
} GpuArea;

/* The words of the longest row of a cell. */
#define GPU_ROW_WORDS 12

GPU_FUNCTION GpuArea
gpu_get_area (const GpuJob *job, int height, int x, int y)
{
  const GpuArea area = { 4, height, x, y, job->left, job->right, job->bottom,
    (x >= job->left) & (x + 4 <= job->right) & (y >= 0) & (y + height <= job->bottom) };

  return area;
}

GPU_FUNCTION void
gpu_store_aligned (u8 *at, int size, const u32 *words)
{
  const int access = gpu_access_size (size);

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
      ((GpuHalfWord *) at)[i].v = (u16) from[0];
    }
  }
}

/* Stores those texels in @words that lie within the limits. The rows follow each other there, and
 * each starts on a word. */
GPU_RARE_FUNCTION void
gpu_store_part (u8 *at, int stride, GpuArea area, int step, const u32 *words)
{
  const int begin = gpu_max (area.left - area.x, 0) * step, pitch = (area.width * step + 3) >> 2;
  const int end = gpu_min (area.right - area.x, area.width) * step;
  const int is_words = (((u32) (i64) at | stride | begin | end) & 3) == 0;

  GPU_NO_UNROLL
  for (int r = gpu_max (-area.y, 0); r < gpu_min (area.bottom - area.y, area.height); r++) {
    u8 *row = gpu_advance (at, r, stride);

    GPU_NO_UNROLL
    for (int k = begin & -4; k < end; k += 4) {
      const u32 word = words[r * pitch + (k >> 2)];

      if (is_words)
        ((GpuWord *) (row + k))->v = word;
      GPU_UNROLL
      for (int i = 0; i < 4 && !is_words; i++) {
        if (k + i >= begin && k + i < end)
          row[k + i] = (u8) (word >> 8 * i);
      }
    }
  }
}

/* Stores the texels of @step bytes in @words. */
GPU_FUNCTION void
gpu_store_words (const GpuPlane *plane, GpuArea area, int step, u32 words[][GPU_ROW_WORDS])
{
  const int size = area.width * step, pitch = (size + 3) / 4, stride = plane->stride;
  u8 *at = gpu_advance (plane->data + (u32) (area.x * step), area.y, stride);
  u32 spilled[4 * GPU_ROW_WORDS];

  if (area.is_aligned || area.is_whole & gpu_is_aligned ((i64) at, stride, size)) {
    GPU_UNROLL
    for (int r = 0; r < area.height; r++)
      gpu_store_aligned (at + (i64) r * stride, size, words[r]);
    return;
  }

  /* GStreamer's default strides are only multiples of four. Kernels for planes lack the registers
   * for this, and their small texels rarely need it. */
  if (area.is_packed && step % 2 == 0 && area.is_whole & gpu_is_aligned ((i64) at, stride, 4)) {
    GPU_UNROLL
    for (int i = 0; i < area.height * pitch; i++)
      ((GpuWord *) (at + (i64) (i / pitch) * stride))[i % pitch].v = words[i / pitch][i % pitch];
    return;
  }

  GPU_UNROLL
  for (int i = 0; i < area.height * pitch; i++)
    spilled[i] = words[i / pitch][i % pitch];
  gpu_store_part (at, stride, area, step, spilled);
}

/* Stores texels that are each in the low @step bytes of a word. It changes them. */
GPU_FUNCTION void
gpu_store_texels (const GpuTarget *target, const GpuPlane *plane, GpuArea area, int step,
    u32 texels[][GPU_ROW_WORDS])
{
  GPU_UNROLL
  for (int r = 0; r < area.height; r++) {
    u32 *t = texels[r];

    if (step == 1) {
      t[0] = gpu_permute (t[0], t[1], 0x40);
      if (area.width == 4)
        t[0] = gpu_permute (t[0], gpu_permute (t[2], t[3], 0x40), 0x5410);
    } else if (step == 2) {
      t[0] = gpu_permute (t[0], t[1], target->byte_order);
      t[1] = gpu_permute (t[2], t[3], target->byte_order);
    } else if (step == 3) {
      t[0] = gpu_permute (t[0], t[1], 0x4210);
      t[1] = gpu_permute (t[1], t[2], 0x5421);
      t[2] = gpu_permute (t[2], t[3], 0x6542);
    }
  }
  gpu_store_words (plane, area, step, texels);
}

/* GPU_ROUNDER_BITS plus the nearest code to a @value from 0 to 1. Where components share a word,
 * the target's filler takes those bits off again. Rounding the product first makes a tie exact
 * again, so that it goes to the even code and adds no bias. */
GPU_FUNCTION u32
gpu_quantise (const GpuOutput *output, float value)
{
  return gpu_float_to_bits (gpu_multiply_unfused (value, output->most) + GPU_ROUNDER);
}

GPU_FUNCTION GpuQuad
gpu_clip (GpuQuad quad)
{
  GPU_UNROLL
  for (int n = 0; n < 16; n++)
    quad.v[n / 4][n % 4] = gpu_saturate (quad.v[n / 4][n % 4]);
  return quad;
}

/* The rank of a pixel in Bayer's 8x8 matrix. That of (a ^ b, y) is the xor of (a, y) and (b, 0). */
GPU_FUNCTION u32
gpu_dither_rank (int x, int y)
{
  const int a = x ^ y;

  return (a & 1) << 5 | (y & 1) << 4 | (a & 2) << 2 | (y & 2) << 1 | (a & 4) >> 1 | (y & 4) >> 2;
}

/* It adds less than half a code, so what was clipped needs no clipping again. */
GPU_FUNCTION void
gpu_dither (const GpuTarget *target, int components, GpuArea area, GpuQuad *cell)
{
  if (!target->dithers)
    return;

  GPU_UNROLL
  for (int r = 0; r < area.height; r++) {
    /* As the bits of a float, this has the rank in sixty-fourths above one. */
    const u32 first = 0x3f800000 | gpu_dither_rank (area.x, area.y + r) << 17;

    GPU_UNROLL
    for (int i = 0; i < area.width; i++) {
      const float offset = gpu_bits_to_float (first ^ gpu_dither_rank (i, 0) << 17) - 95.5f / 64;

      GPU_UNROLL
      for (int c = 0; c < 3; c++) {
        if (components >> c & 1)
          cell[r].v[c][i] += target->outputs[c].dither * offset;
      }
    }
  }
}

/* Stores the @count components from @c on, which lie side by side as floats of @size bytes. */
GPU_FUNCTION void
gpu_store_float_plane (const GpuTarget *target, const GpuPlane *plane, int c, int count, int size,
    GpuArea area, const GpuQuad *cell)
{
  u32 words[4][GPU_ROW_WORDS];

  GPU_UNROLL
  for (int n = 0; n < area.height * 4 * count; n++) {
    const int r = n / (4 * count), k = n % (4 * count);
    const GpuOutput *output = &target->outputs[c + k % count];
    const float value =
        gpu_clamp_float (cell[r].v[c + k % count][k / count], target->low, target->high) *
            output->gain +
        output->bias;

    if (size == 4)
      words[r][k] = gpu_float_to_bits (value);
    else if (k % 2 == 0)
      words[r][k / 2] = gpu_float_to_half (value);
    else
      words[r][k / 2] |= (u32) gpu_float_to_half (value) << 16;
  }
  gpu_store_words (plane, area, count * size, words);
}

GPU_FUNCTION void
gpu_store_floats (const GpuTarget *target, const GpuPlane *planes, int components, int size,
    GpuArea area, const GpuQuad *cell)
{
  if ((components & GPU_COLOUR) == GPU_COLOUR && target->layout == GPU_LAYOUT_PACKED) {
    gpu_store_float_plane (target, planes, 0, 3, size, area, cell);
    return;
  }
  GPU_UNROLL
  for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
    if (components >> c & 1 && planes[c].row_size)
      gpu_store_float_plane (target, &planes[c], c, 1, size, area, cell);
  }
}

/* Makes each texel @start plus the codes of @components, as they lie in its word @w. */
GPU_FUNCTION void
gpu_pack (const GpuTarget *target, int components, int w, u32 start, GpuArea area,
    const GpuQuad *cell, u32 texels[][GPU_ROW_WORDS])
{
  GPU_UNROLL
  for (int n = 0; n < area.height * 4; n++) {
    u32 texel = start;

    /* Alpha comes first, so that a constant one is added once for all texels. */
    GPU_UNROLL
    for (int c = GPU_ALPHA; c >= 0; c--) {
      const GpuOutput *output = &target->outputs[c];

      if (components >> c & 1)
        texel += gpu_quantise (output, cell[n / 4].v[c][n % 4]) * output->place[w];
    }
    texels[n / 4][n % 4] = texel;
  }
}

GPU_FUNCTION void
gpu_store_packed (const GpuTarget *target, const GpuPlane *plane, int components, GpuArea area,
    const GpuQuad *cell)
{
  const int step = target->outputs[0].step;
  u32 texels[4][GPU_ROW_WORDS], high[4][GPU_ROW_WORDS];

  area.is_packed = 1;
  if (step == 8) {
    gpu_pack (target, components, 0, target->filler[0], area, cell, texels);
    gpu_pack (target, components, 1, target->filler[1], area, cell, high);
    GPU_UNROLL
    for (int n = 0; n < area.height * 8; n++)
      texels[n / 8][7 - n % 8] = (n % 2 ? texels : high)[n / 8][(7 - n % 8) / 2];
    gpu_store_words (plane, area, 8, texels);
    return;
  }

  gpu_pack (target, components, 0, target->filler[0], area, cell, texels);
  if (step == 4)
    gpu_store_texels (target, plane, area, 4, texels);
  else if (step == 3)
    gpu_store_texels (target, plane, area, 3, texels);
  else
    gpu_store_texels (target, plane, area, 2, texels);
}

/* Stores those of @components that the job writes, from values that are clipped. The target is not
 * packed 4:2:2. */
GPU_FUNCTION void
gpu_store (
    const GpuTarget *target, const GpuPlane *planes, int components, GpuArea area, GpuQuad *cell)
{
  const int is_semi_planar = target->layout == GPU_LAYOUT_SEMI_PLANAR;

  gpu_dither (target, components, area, cell);
  if ((components & GPU_COLOUR) == GPU_COLOUR && target->layout == GPU_LAYOUT_PACKED) {
    gpu_store_packed (target, planes, components, area, cell);
    return;
  }

  GPU_UNROLL
  for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
    const GpuOutput *output = &target->outputs[c];
    u32 texels[4][GPU_ROW_WORDS];

    if (!(components >> c & 1) || (c == 2 && is_semi_planar) || !planes[c].row_size)
      continue;

    if (c == 1 && is_semi_planar) {
      gpu_pack (target, GPU_CHROMA, 0, target->filler[0], area, cell, texels);
      if (output->step == 2)
        gpu_store_texels (target, &planes[c], area, 2, texels);
      else
        gpu_store_texels (target, &planes[c], area, 4, texels);
    } else if (output->step == 1) {
      GPU_UNROLL
      for (int n = 0; n < area.height * 4; n++)
        texels[n / 4][n % 4] = gpu_quantise (output, cell[n / 4].v[c][n % 4]);
      gpu_store_texels (target, &planes[c], area, 1, texels);
    } else {
      gpu_pack (target, 1 << c, 0, 0, area, cell, texels);
      gpu_store_texels (target, &planes[c], area, 2, texels);
    }
  }
}

/* Stores the four luma samples and the two chroma samples of each row. A texel here is one luma
 * sample and one of Cb or Cr, which have a place in even texels and one in odd texels. */
GPU_FUNCTION void
gpu_store_packed_422 (
    const GpuTarget *target, const GpuPlane *plane, GpuArea area, GpuArea chroma, GpuQuad *cell)
{
  u32 texels[4][GPU_ROW_WORDS];

  gpu_dither (target, 1, area, cell);
  gpu_dither (target, GPU_CHROMA, chroma, cell);
  GPU_UNROLL
  for (int n = 0; n < 16; n++) {
    const int r = n / 4, i = n % 4;

    texels[r][i] = target->filler[i % 2];
    GPU_UNROLL
    for (int c = 0; c < 3; c++)
      texels[r][i] += gpu_quantise (&target->outputs[c], cell[r].v[c][c ? i / 2 : i]) *
          target->outputs[c].place[c ? i % 2 : 0];
  }
  area.right += area.right % 2;
  if (target->outputs[0].step == 2)
    gpu_store_texels (target, plane, area, 2, texels);
  else
    gpu_store_texels (target, plane, area, 4, texels);
}
