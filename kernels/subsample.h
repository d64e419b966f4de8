/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Four-byte RGB to NV12 or NV21 at the same size, as encoders want it. A thread makes 4x2 pixels.
 * The width is a multiple of four, the height is even, and rows are aligned to 16 bytes. */
#pragma once

#include "sample.h"

typedef struct {
  GpuBindings bound;
  int width, height;
  int picks[4]; /* the input byte of each component */
  /* The weights of a chroma sample's two pixels, and of one more on each side. */
  float across[4], down[4];
  float matrix[3][4]; /* from R, G and B over 128, and 1, to the codes over 255 in stored order */
} GpuSubsampleArgs;

/* Drops the outer @weights that have no pixel, and scales the rest to sum to @total. */
GPU_FUNCTION GpuFloat4
gpu_edge_weights (const float *weights, int has_before, int has_after, float total)
{
  const float before = has_before ? weights[0] : 0, after = has_after ? weights[3] : 0;
  const float scale = gpu_divide (1.0f, before + weights[1] + weights[2] + after) * total;
  const GpuFloat4 result = { { before * scale, weights[1] * scale, weights[2] * scale,
      after * scale } };
  return result;
}

GPU_FUNCTION u32
gpu_rgb_to_code (const float *m, GpuFloat4 p, float boost)
{
  return gpu_quantise_unit (
      m[3] + m[0] * boost * p.v[0] + m[1] * boost * p.v[1] + m[2] * boost * p.v[2]);
}

GPU_FUNCTION void
gpu_subsample_cell (const GpuSubsampleArgs *args, int cell, int top)
{
  const int left = 4 * cell;
  const GpuFloat4 down =
      gpu_edge_weights (args->down, top > 0, top + 2 < args->height, GPU_BYTE_BOOST);
  GpuFloat4 columns[6] = { { { 0 } } };
  u32 luma[2], chroma[4];

  GPU_UNROLL
  for (int r = 0; r < 4; r++) {
    const GpuWord *row = (const GpuWord *) gpu_row (
        &args->bound.src, 0, gpu_clamp (top - 1 + r, 0, args->height - 1));
    const GpuWord4 own = ((const GpuWord4 *) row)[cell];
    const u32 words[6] = { row[gpu_max (left - 1, 0)].v, own.v[0], own.v[1], own.v[2], own.v[3],
      row[gpu_min (left + 4, args->width - 1)].v };
    u32 codes[6];

    GPU_UNROLL
    for (int i = 0; i < 6; i++) {
      const GpuFloat4 pixel = gpu_faint_pixel (words[i], args->picks);

      gpu_accumulate (&columns[i], down.v[r], pixel);
      codes[i] = gpu_rgb_to_code (args->matrix[0], pixel, GPU_BYTE_BOOST);
    }
    if (r == 1 || r == 2)
      luma[r - 1] = gpu_pack_bytes (codes[1], codes[2], codes[3], codes[4]);
  }

  GPU_UNROLL
  for (int i = 0; i < 4; i += 2) {
    const GpuFloat4 across =
        gpu_edge_weights (args->across, left + i > 0, left + i + 2 < args->width, 1);
    GpuFloat4 mean = { { 0, 0, 0, 0 } };

    GPU_UNROLL
    for (int t = 0; t < 4; t++)
      gpu_accumulate (&mean, across.v[t], columns[i + t]);
    chroma[i] = gpu_rgb_to_code (args->matrix[1], mean, 1);
    chroma[i + 1] = gpu_rgb_to_code (args->matrix[2], mean, 1);
  }

  ((GpuWord *) gpu_row (&args->bound.dst, 0, top))[cell].v = luma[0];
  ((GpuWord *) gpu_row (&args->bound.dst, 0, top + 1))[cell].v = luma[1];
  ((GpuWord *) gpu_row (&args->bound.dst, 1, top / 2))[cell].v =
      gpu_pack_bytes (chroma[0], chroma[1], chroma[2], chroma[3]);
}

GPU_FUNCTION void
gpu_subsample (const GpuSubsampleArgs *args, int block_x, int block_y)
{
  GPU_FOR_EACH_PIXEL (cell, pair, block_x, block_y, args->width / 4, args->height / 2)
    gpu_subsample_cell (args, cell, 2 * pair);
}
