/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading any format at any position, bilinearly. */
#pragma once

#include "sample.h"

/* Positions are in 65536ths of a pixel of the picture, with the first pixel's centre at 0. */
#define GPU_POSITION_BITS 16
#define GPU_ONE_PIXEL (1 << GPU_POSITION_BITS)

/* A position plus @bias, shifted down by @shift, counts samples. @first and @last are the
 * picture's. */
typedef struct {
  int bias, shift;
  int first, last;
} GpuSiting;

typedef struct {
  GpuComponent inputs[GPU_MAX_COMPONENTS];
  GpuSiting x[2], y[2]; /* of the first component and alpha, and of the other two */
} GpuReader;

/* The two samples around a position, and the second's weight. */
typedef struct {
  int first, second;
  float weight;
} GpuPair;

GPU_FUNCTION GpuPair
gpu_find_pair (const GpuSiting *siting, int position)
{
  const int at = gpu_clamp ((position + siting->bias) >> siting->shift,
      siting->first * GPU_ONE_PIXEL, siting->last * GPU_ONE_PIXEL);
  const int first = at >> GPU_POSITION_BITS;
  const GpuPair pair = { first, gpu_min (first + 1, siting->last),
    (float) (at & (GPU_ONE_PIXEL - 1)) * (1.0f / GPU_ONE_PIXEL) };
  return pair;
}

GPU_FUNCTION float
gpu_mix (float a, float b, float weight)
{
  return a + weight * (b - a);
}

GPU_FUNCTION float
gpu_read_row (const GpuComponent *in, int is_bytes, const u8 *row, GpuPair x)
{
  const u8 *first = row + (u32) (in->offset + x.first * in->step);
  const u8 *second = row + (u32) (in->offset + x.second * in->step);

  if (is_bytes) {
    const float a = gpu_bits_to_float (*first | GPU_ROUNDER_BITS);

    return a - (GPU_ROUNDER + 128) +
        x.weight * (gpu_bits_to_float (*second | GPU_ROUNDER_BITS) - a);
  }
  return gpu_mix (gpu_load_sample (in, first), gpu_load_sample (in, second), x.weight);
}

GPU_FUNCTION GpuFloat4
gpu_read_floats (const GpuPlanes *src, GpuPair across, GpuPair down)
{
  const GpuFloat4 *above = gpu_float_row (src, down.first),
                  *below = gpu_float_row (src, down.second);
  const GpuFloat4 a = above[across.first], b = above[across.second];
  const GpuFloat4 c = below[across.first], d = below[across.second];
  GpuFloat4 pixel;

  GPU_UNROLL
  for (int k = 0; k < GPU_MAX_COMPONENTS; k++)
    pixel.v[k] = gpu_mix (gpu_mix (a.v[k], b.v[k], across.weight),
        gpu_mix (c.v[k], d.v[k], across.weight), down.weight);
  return pixel;
}

/* Centred samples, and zero for those that the format lacks. Beyond the picture its edge goes on,
 * but a position must not be more than a pixel outside. @is_bytes promises three or four components
 * of 8 bits. */
GPU_FUNCTION GpuFloat4
gpu_read (const GpuPlanes *src, const GpuReader *reader, int is_bytes, int x, int y)
{
  const GpuPair across[2] = { gpu_find_pair (&reader->x[0], x), gpu_find_pair (&reader->x[1], x) };
  const GpuPair down[2] = { gpu_find_pair (&reader->y[0], y), gpu_find_pair (&reader->y[1], y) };
  GpuFloat4 pixel = { { 0, 0, 0, 0 } };

  if (!is_bytes && reader->inputs[0].depth == GPU_FLOAT_DEPTH)
    return gpu_read_floats (src, across[0], down[0]);

  GPU_UNROLL
  for (int k = 0; k < GPU_MAX_COMPONENTS; k++) {
    const GpuComponent *in = &reader->inputs[k];
    const int i = k == 1 || k == 2;

    if ((is_bytes && k != GPU_ALPHA) || in->depth)
      pixel.v[k] =
          gpu_mix (gpu_read_row (in, is_bytes, gpu_row (src, in->plane, down[i].first), across[i]),
              gpu_read_row (in, is_bytes, gpu_row (src, in->plane, down[i].second), across[i]),
              down[i].weight);
  }
  return pixel;
}

/* The same at a pixel of the picture, where only subsampled chroma needs more than one sample. */
GPU_FUNCTION GpuFloat4
gpu_read_pixel (const GpuPlanes *src, const GpuReader *reader, int x, int y)
{
  const GpuPair across = gpu_find_pair (&reader->x[1], x * GPU_ONE_PIXEL);
  const GpuPair down = gpu_find_pair (&reader->y[1], y * GPU_ONE_PIXEL);
  const int column = reader->x[0].first + x, row = reader->y[0].first + y;
  GpuFloat4 pixel = { { 0, 0, 0, 0 } };

  if (reader->inputs[0].depth == GPU_FLOAT_DEPTH)
    return gpu_float_row (src, row)[column];

  GPU_UNROLL
  for (int k = 0; k < GPU_MAX_COMPONENTS; k++) {
    const GpuComponent *in = &reader->inputs[k];
    const u8 *at = gpu_row (src, in->plane, row) + (u32) (in->offset + column * in->step);

    if ((k == 1 || k == 2) && in->sub_x)
      pixel.v[k] =
          gpu_mix (gpu_read_row (in, in->depth == 8, gpu_row (src, in->plane, down.first), across),
              gpu_read_row (in, in->depth == 8, gpu_row (src, in->plane, down.second), across),
              down.weight);
    else if (in->depth)
      pixel.v[k] = in->depth == 8 ? gpu_centre_byte (*at, 0) : gpu_load_sample (in, at);
  }
  return pixel;
}
