/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A bilateral filter over 5x5 pixels, with the picture's edges repeated. */
#pragma once

#include "sampled.h"

#define GPU_DENOISE_RADIUS 2

/* Each factor times a squared distance is the log2 of a weight. */
typedef struct {
  GpuSampledArgs sampled;
  float space, colour;
} GpuDenoiseArgs;

/* Filters the four pixels from @column on, in the staged row that @centre_row points to. Rows are
 * @row_distance pixels apart. */
GPU_FUNCTION GpuQuad
gpu_denoise_quad (
    const GpuDenoiseArgs *args, const GpuFloat4 *centre_row, int column, int row_distance)
{
  GpuQuad sums = { { { 0 } } };
  GpuFloat4 centres[4];
  float totals[4] = { 0, 0, 0, 0 };

  GPU_UNROLL
  for (int i = 0; i < 4; i++)
    centres[i] = centre_row[GPU_SKEWED (column) + i];

  GPU_NO_UNROLL
  for (int j = -GPU_DENOISE_RADIUS; j <= GPU_DENOISE_RADIUS; j++) {
    const float down = args->space * (float) (j * j * row_distance * row_distance);

    GPU_UNROLL
    for (int x = -GPU_DENOISE_RADIUS; x < 4 + GPU_DENOISE_RADIUS; x++) {
      const GpuFloat4 p = centre_row[j * GPU_STAGED_PITCH + GPU_SKEWED (column + x)];

      GPU_UNROLL
      for (int i = 0; i < 4; i++) {
        if (gpu_max (x - i, i - x) > GPU_DENOISE_RADIUS)
          continue;

        const float r = p.v[0] - centres[i].v[0], g = p.v[1] - centres[i].v[1];
        const float b = p.v[2] - centres[i].v[2];
        const float weight = gpu_exp2 (down + args->space * (float) ((x - i) * (x - i)) +
            args->colour * (r * r + g * g + b * b));

        totals[i] += weight;
        GPU_UNROLL
        for (int c = 0; c < GPU_MAX_COMPONENTS; c++)
          sums.v[c][i] += weight * p.v[c];
      }
    }
  }

  GPU_UNROLL
  for (int n = 0; n < 16; n++)
    sums.v[n / 4][n % 4] *= gpu_reciprocal (totals[n % 4]);
  return sums;
}

GPU_FUNCTION void
gpu_denoise (
    const GpuDenoiseArgs *args, int block_x, int block_y, GpuFloat4 *shared, GpuSourceKind kind)
{
  const GpuSampledArgs *sampled = &args->sampled;

  gpu_stage_tile (gpu_get_source (sampled, kind), GPU_DENOISE_RADIUS, block_x, block_y, shared);
  GPU_FOR_EACH_QUAD (x, y, &sampled->job, block_x, block_y) {
    const int row = (y % GPU_TILE_HEIGHT + GPU_DENOISE_RADIUS) * GPU_STAGED_PITCH;

    gpu_finish_quad (sampled, GPU_CELL_HAS_OPS, x, y,
        gpu_denoise_quad (args, shared + row, x % GPU_TILE_WIDTH + GPU_MARGIN, sampled->n_fields));
  }
}

#define GPU_DENOISE_KERNELS(K) \
  K (any, 6, GPU_SOURCE_ANY) \
  K (bytes, 6, GPU_SOURCE_BYTES) \
  K (semi8, 6, GPU_SOURCE_SEMI_PLANAR)
