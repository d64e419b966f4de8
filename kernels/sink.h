/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The end of a pass: the per-pixel stages that are fused into it, and the store. */
#pragma once

#include "light.h"
#include "lut.h"
#include "sample.h"

/* The stages that no matrix can express, each with the matrix that comes before it. */
typedef struct {
  int has_light, has_lut;
  GpuMatrix before_light;
  GpuLight light;
  GpuMatrix before_lut;
  GpuLut lut;
} GpuShade;

/* For a tensor of floats: a code is clipped, and then scaled rather than rounded. */
typedef struct {
  int size; /* of a float, or 0 for any other output */
  float low, high;
  float gain[3], bias[3];
} GpuFloats;

typedef struct {
  GpuShade shade;
  GpuMatrix matrix; /* to codes */
  float border[GPU_MAX_COMPONENTS];
  GpuComponent outputs[GPU_MAX_COMPONENTS];
  int pixel_size; /* 2, 4 or 8 if a pixel is one word, 16 if it is floats, else 0 */
  u32 filler;     /* that word's unused bits */
  int dither;
  GpuFloats floats;
} GpuSink;

GPU_FUNCTION float
gpu_transform_one (const GpuMatrix *matrix, int k, GpuFloat4 p)
{
  const float *m = matrix->m[k];
  const float first = p.v[0] + matrix->minus_green * p.v[1];
  const float third = p.v[2] + matrix->minus_green * p.v[1];

  return m[4] + m[0] * first + m[1] * p.v[1] + m[2] * third + m[3] * p.v[3];
}

GPU_FUNCTION GpuFloat4
gpu_transform (const GpuMatrix *matrix, GpuFloat4 p)
{
  GpuFloat4 result;

  GPU_UNROLL
  for (int k = 0; k < GPU_MAX_COMPONENTS; k++)
    result.v[k] = gpu_transform_one (matrix, k, p);
  return result;
}

GPU_FUNCTION GpuFloat4
gpu_shade (const GpuBindings *bound, const GpuShade *shade, GpuFloat4 p)
{
  if (shade->has_light)
    p = gpu_convert_light (&shade->light, gpu_transform (&shade->before_light, p));
  if (shade->has_lut)
    p = gpu_look_up (&shade->lut, bound->lut, gpu_transform (&shade->before_lut, p));
  return p;
}

/* Bayer's 8x8 matrix, between -0.5 and 0.5. */
GPU_FUNCTION float
gpu_dither (int x, int y)
{
  const int a = x ^ y;
  const int rank =
      (a & 1) << 5 | (y & 1) << 4 | (a & 2) << 2 | (y & 2) << 1 | (a & 4) >> 1 | (y & 4) >> 2;

  return (rank - 31.5f) * (1 / 64.0f);
}

GPU_FUNCTION void
gpu_store_floats (
    const GpuBindings *bound, const GpuSink *sink, int x, int y, GpuFloat4 p, int inside)
{
  const GpuFloats *floats = &sink->floats;

  GPU_UNROLL
  for (int k = 0; k < 3; k++) {
    const GpuComponent *output = &sink->outputs[k];

    if (!output->depth)
      continue;

    const float code = inside ? gpu_transform_one (&sink->matrix, k, p) : sink->border[k];
    const float value =
        gpu_clamp_float (code, floats->low, floats->high) * floats->gain[k] + floats->bias[k];
    u8 *at = gpu_row (&bound->dst, output->plane, y) + (output->offset + x * output->step);

    if (floats->size == 4)
      ((GpuWord *) at)->v = gpu_float_to_bits (value);
    else
      ((GpuHalfWord *) at)->v = gpu_float_to_half (value);
  }
}

/* Stores sample (@x, @y) of the output components in the mask @outputs: from @p, which has been
 * shaded, or unless it is @inside the picture, from the border. */
GPU_FUNCTION void
gpu_store (const GpuBindings *bound, const GpuSink *sink, int outputs, int x, int y, GpuFloat4 p,
    int inside)
{
  u8 *row = gpu_row (&bound->dst, 0, y);
  GpuWord2 pixel = { { sink->filler, 0 } };
  float dither = 0;

  if (sink->floats.size) {
    gpu_store_floats (bound, sink, x, y, p, inside);
    return;
  }
  if (sink->pixel_size == 16) {
    ((GpuFloat4 *) row)[x] = gpu_transform (&sink->matrix, p);
    return;
  }
  if (sink->dither)
    dither = gpu_dither (x, y);

  GPU_UNROLL
  for (int k = 0; k < GPU_MAX_COMPONENTS; k++) {
    const GpuComponent *output = &sink->outputs[k];

    if (!(outputs >> k & 1) || !output->depth)
      continue;

    const float value = gpu_transform_one (&sink->matrix, k, p) + (k == GPU_ALPHA ? 0 : dither);
    const u32 code = gpu_quantise (inside ? value : sink->border[k], output->depth);

    if (!sink->pixel_size)
      gpu_store_sample (&bound->dst, output, x, y, code);
    else if (output->offset < 4)
      pixel.v[0] |= code << (8 * output->offset + output->shift);
    else
      pixel.v[1] |= code << 8 * (output->offset - 4);
  }

  if (sink->pixel_size == 4)
    ((GpuWord *) row)[x].v = pixel.v[0];
  else if (sink->pixel_size == 2)
    ((GpuHalfWord *) row)[x].v = (u16) pixel.v[0];
  else if (sink->pixel_size == 8)
    ((GpuWord2 *) row)[x] = pixel;
}

/* Finishes a whole pixel, for an output with no subsampling. */
GPU_FUNCTION void
gpu_emit (const GpuBindings *bound, const GpuSink *sink, int x, int y, GpuFloat4 p)
{
  gpu_store (bound, sink, 0xf, x, y, gpu_shade (bound, &sink->shade, p), 1);
}
