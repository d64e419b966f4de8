/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What surrounds the simple form of a user's kernel: reading any format, and writing any. */
#pragma once

#include "sampled.h"

/* Results are clipped to this far from zero, so that no huge component swamps the others. */
#define GPU_LARGEST_COLOUR 32.0f

typedef struct {
  GpuSampledArgs sampled;
  GpuChannel previous_channels[GPU_MAX_COMPONENTS];
  GpuPlane previous_planes[GPU_MAX_COMPONENTS];
  GpuSampler previous_sampler;
  GpuSourceKind kind;
  int stages; /* whether input and output have one size, so that staging the tile is of use */
  int has_previous;
  unsigned long long number;
  double time;
  double params[128];
} GpuCustomArgs;

typedef struct {
  const GpuCustomArgs *args;
  const GpuFloat4 *staged;
  int left, top; /* of what is staged */
  u32 n_rows;
} GpuCustomTile;

GPU_FUNCTION GpuFloat4
gpu_decode_pixel (const GpuSampler *sampler, GpuFloat4 samples)
{
  GpuQuad quad = { { { 0 } } };

  gpu_set_pixel (&quad, 0, samples);
  return gpu_get_pixel (gpu_transform (&sampler->to_rgb, quad), 0);
}

GPU_FUNCTION GpuFloat4
gpu_custom_previous (const GpuCustomArgs *args, int x, int y)
{
  const GpuSource source = { GPU_SOURCE_ANY, args->previous_channels, args->previous_planes,
    &args->previous_sampler };

  return gpu_decode_pixel (source.sampler, gpu_read_pixel (source, x, y, 0));
}

GPU_RARE_FUNCTION GpuFloat4
gpu_custom_read_unstaged (const GpuSampledArgs *args, int x, int y)
{
  return gpu_decode_pixel (
      &args->sampler, gpu_read_pixel (gpu_get_source (args, GPU_SOURCE_ANY), x, y, 0));
}

GPU_FUNCTION GpuFloat4
gpu_custom_read (const GpuCustomTile *tile, int x, int y)
{
  const u32 column = (u32) x - (u32) tile->left, row = (u32) y - (u32) tile->top;

  if (column < GPU_STAGED_WIDTH && row < tile->n_rows)
    return tile->staged[row * GPU_STAGED_PITCH + GPU_SKEWED (column)];
  return gpu_custom_read_unstaged (&tile->args->sampled, x, y);
}

GPU_FUNCTION GpuFloat4
gpu_custom_sample (const GpuCustomArgs *args, float x, float y)
{
  const GpuSource source = gpu_get_source (&args->sampled, GPU_SOURCE_ANY);
  const float across = gpu_clamp_float (x, 0, (float) (source.sampler->width - 1)) * GPU_ONE_PIXEL;
  const float down = gpu_clamp_float (y, 0, (float) (source.sampler->height - 1)) * GPU_ONE_PIXEL;

  return gpu_decode_pixel (source.sampler, gpu_sample (source, (int) across, (int) down, 0));
}

#ifdef GPU_HAS_CUSTOM_PIXEL

/* The user's function. */
GPU_FUNCTION GpuFloat4 gpu_custom_pixel (const GpuCustomTile *tile, int x, int y);

GPU_FUNCTION void
gpu_custom (const GpuCustomArgs *args, int block_x, int block_y, GpuFloat4 *shared)
{
  const GpuSampledArgs *sampled = &args->sampled;
  const GpuCustomTile tile = { args, shared, block_x * GPU_TILE_WIDTH - GPU_MARGIN,
    block_y * GPU_TILE_HEIGHT - GPU_MARGIN, args->stages ? GPU_TILE_HEIGHT + 2u * GPU_MARGIN : 0 };

  GPU_UNROLL
  for (int kind = 0; kind < GPU_N_SOURCE_KINDS; kind++) {
    if (args->stages && (int) args->kind == kind)
      gpu_stage_tile (
          gpu_get_source (sampled, (GpuSourceKind) kind), GPU_MARGIN, block_x, block_y, shared);
  }

  GPU_FOR_EACH_QUAD (x, y, &sampled->job, block_x, block_y) {
    GpuQuad quad = { { { 0 } } };

    /* Each result enters the quad at its end, so that there is one copy of the user's code. */
    GPU_NO_UNROLL
    for (int i = 0; i < 4; i++) {
      GpuFloat4 pixel = { { 0, 0, 0, 0 } };

      if (x + i < sampled->job.right)
        pixel = gpu_custom_pixel (&tile, x + i, y);
      GPU_UNROLL
      for (int n = 0; n < 16; n++)
        quad.v[n / 4][n % 4] = n % 4 < 3
            ? quad.v[n / 4][n % 4 + 1]
            : gpu_clamp_float (pixel.v[n / 4], -GPU_LARGEST_COLOUR, GPU_LARGEST_COLOUR);
    }
    gpu_finish_quad (sampled, 0, x, y, quad);
  }
}

#endif
