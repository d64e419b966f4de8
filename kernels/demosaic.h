/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Bayer to RGB, with the filters of Malvar, He and Cutler, "High-quality linear interpolation for
 * demosaicing of Bayer-patterned color images" (2004). The picture is mirrored at its edges, which
 * keeps the pattern. The "first" colour is the one that shares the top row of a cell with green. */
#pragma once

#include "sampled.h"

/* Cells start on the first colour. If the picture starts on green, they start a row above it. */
typedef struct {
  GpuSampledArgs sampled;
  int starts_green;
  float gains[2][2], biases[2][2]; /* from samples to 0 to 1, by row and column of a cell */
} GpuDemosaicArgs;

#define GPU_DEMOSAIC_WIDTH (4 * GPU_WARP_SIZE)
#define GPU_DEMOSAIC_HEIGHT (4 * GPU_THREADS / GPU_WARP_SIZE)

/* A sample, and the sums of those around it: one and two steps away, and diagonally. */
typedef struct {
  float centre, across, down, far_across, far_down, diagonal;
} GpuSurround;

/* Returns the first colour, green and the last. */
GPU_FUNCTION GpuFloat4
gpu_malvar (GpuSurround s, int is_green, int is_odd_row)
{
  float own, green, other; /* the colour of this row, and that of the next */

  if (is_green) {
    const float shared = 0.625f * s.centre - 0.125f * s.diagonal;

    own = shared + 0.5f * s.across - 0.125f * s.far_across + 0.0625f * s.far_down;
    other = shared + 0.5f * s.down - 0.125f * s.far_down + 0.0625f * s.far_across;
    green = s.centre;
  } else {
    const float far = s.far_across + s.far_down;

    own = s.centre;
    other = 0.75f * s.centre + 0.25f * s.diagonal - 0.1875f * far;
    green = 0.5f * s.centre + 0.25f * (s.across + s.down) - 0.125f * far;
  }

  const GpuFloat4 pixel = { { is_odd_row ? other : own, green, is_odd_row ? own : other, 1 } };
  return pixel;
}

/* Further out than two, @i only gives some place in the picture. */
GPU_FUNCTION int
gpu_mirror (int i, int length)
{
  const int turned = gpu_min (gpu_max (i, -i), 2 * (length - 1) - gpu_max (i, -i));

  return gpu_min (gpu_max (turned, -turned), length - 1);
}

/* The surround of (@x, @y) in a window of 8x8 samples. */
GPU_FUNCTION GpuSurround
gpu_surround (float w[8][8], int x, int y)
{
  const GpuSurround s = { w[y][x], w[y][x - 1] + w[y][x + 1], w[y - 1][x] + w[y + 1][x],
    w[y][x - 2] + w[y][x + 2], w[y - 2][x] + w[y + 2][x],
    (w[y - 1][x - 1] + w[y - 1][x + 1]) + (w[y + 1][x - 1] + w[y + 1][x + 1]) };
  return s;
}

/* Loads the @rows of the window of a cell at the picture's left or right edge, as if they were runs
 * from four columns before the cell on. */
GPU_FUNCTION void
gpu_load_mirrored (const GpuSampledArgs *args, int step, int x, const int *rows, GpuRun *runs)
{
  const GpuSampler *sampler = &args->sampler;

  GPU_UNROLL
  for (int n = 0; n < 8 * 3 * step; n++)
    runs[n % 8].words[n / 8] = 0;
  GPU_UNROLL
  for (int n = 0; n < 8 * 8 * step; n++) {
    const int j = n % 8, byte = 2 * step + n / 8;
    const int column = sampler->x[0].first + gpu_mirror (x - 4 + byte / step, sampler->width);
    const u8 *at = gpu_get_row (&args->job.in[0], rows[j]) + (u32) (column * step + byte % step);

    runs[j].words[byte / 4] |= (u32) gpu_read_only (at) << 8 * (byte % 4);
  }
}

GPU_FUNCTION void
gpu_demosaic_cell (const GpuDemosaicArgs *args, int step, int has_ops, int x, int y)
{
  const GpuJob *job = &args->sampled.job;
  const GpuChannel *channel = &args->sampled.conversion.channels[0];
  const GpuSampler *sampler = &args->sampled.sampler;
  GpuRun runs[8];
  GpuQuad cell[4];
  float window[8][8];
  int rows[8];

  GPU_UNROLL
  for (int j = 0; j < 8; j++)
    rows[j] = sampler->y[0].first + gpu_mirror (y + j - 2, sampler->height);
  if (x == 0 || x + 6 > sampler->width)
    gpu_load_mirrored (&args->sampled, step, x, rows, runs);
  else
    gpu_load_runs (job->in[0], step, 0, sampler->x[0].first + x - 4, 12, rows, 8, runs);

  GPU_UNROLL
  for (int n = 0; n < 64; n++) {
    const int j = n / 8, i = n % 8;

    window[j][i] = gpu_saturate (args->biases[j % 2][i % 2] +
        args->gains[j % 2][i % 2] * gpu_extract (channel, step, step == 1, &runs[j], i + 2));
  }

  GPU_UNROLL
  for (int n = 0; n < 16; n++) {
    const int r = n / 4, i = n % 4;

    gpu_set_pixel (
        &cell[r], i, gpu_malvar (gpu_surround (window, i + 2, r + 2), (i + r) % 2, r % 2));
  }
  gpu_finish (&args->sampled.conversion, job, has_ops ? GPU_CELL_HAS_OPS : GPU_CELL_MAY_BE_DIAGONAL,
      gpu_get_area (job, 4, x, y), cell);
}

GPU_FUNCTION void
gpu_demosaic (
    const GpuDemosaicArgs *args, int block_x, int block_y, GpuFloat4 *shared, int step, int has_ops)
{
  const GpuSampler *sampler = &args->sampled.sampler;

  GPU_FOR_EACH_THREAD (i)
  {
    const int x = block_x * GPU_DEMOSAIC_WIDTH + 4 * (i % GPU_WARP_SIZE);
    const int y = block_y * GPU_DEMOSAIC_HEIGHT + 4 * (i / GPU_WARP_SIZE) - args->starts_green;

    if (x < sampler->width && y < sampler->height)
      gpu_demosaic_cell (args, step, has_ops, x, y);
  }
}

#define GPU_DEMOSAIC_KERNELS(K) \
  K (words, 5, 2, 0) \
  K (words_ops, 4, 2, 1) \
  K (bytes, 5, 1, 0) \
  K (bytes_ops, 4, 1, 1)
