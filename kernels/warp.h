/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Samples a picture at the positions in a map that map.h has made. */
#pragma once

#include "sampled.h"

/* With no colour operations, the sampler's matrix leads straight to the target's values. */
typedef struct {
  GpuSampledArgs sampled;
  const GpuWord2 *map;
  int map_pitch;                     /* in entries; a multiple of four */
  float outside[GPU_MAX_COMPONENTS]; /* after that matrix */
} GpuWarpArgs;

/* The picture fades to nothing over the pixel outside it. */
GPU_FUNCTION float
gpu_get_coverage (u32 entry, int length)
{
  const int depth = gpu_min ((int) entry, (length + 1) * GPU_ONE_PIXEL - (int) entry);

  return gpu_saturate ((float) depth * (1.0f / GPU_ONE_PIXEL));
}

GPU_FUNCTION GpuQuad
gpu_sample_entries (GpuSource source, const GpuWord2 *entries, int is_inside)
{
  GpuQuad quad;

  GPU_UNROLL
  for (int i = 0; i < 4; i++)
    gpu_set_pixel (&quad, i,
        gpu_sample (source, (int) entries[i].v[0] - GPU_ONE_PIXEL,
            (int) entries[i].v[1] - GPU_ONE_PIXEL, is_inside));
  return gpu_transform (&source.sampler->to_rgb, quad);
}

GPU_FUNCTION GpuQuad
gpu_warp_quad (const GpuWarpArgs *args, GpuSource source, int x, int y)
{
  const int row = y * args->sampled.n_fields + args->sampled.field;
  const int stride = args->map_pitch * (int) sizeof (GpuWord2);
  const int lengths[] = { source.sampler->width, source.sampler->height };
  const GpuWord4 *at = (const GpuWord4 *) gpu_advance (args->map + (u32) x, row, stride);
  const GpuWord4 loaded[] = { gpu_read_only (at), gpu_read_only (at + 1) };
  GpuWord2 entries[4];
  int is_inside = 1;

  GPU_UNROLL
  for (int n = 0; n < 8; n++) {
    const u32 entry = entries[n / 2].v[n % 2] = loaded[n / 4].v[n % 4];

    is_inside &= entry - (GPU_INSIDE + GPU_ONE_PIXEL) <
        (u32) gpu_max (lengths[n % 2] * GPU_ONE_PIXEL - 2 * GPU_INSIDE, 0);
  }
  if (is_inside)
    return gpu_sample_entries (source, entries, 1);

  GpuQuad quad = gpu_sample_entries (source, entries, 0);
  GPU_UNROLL
  for (int i = 0; i < 4; i++) {
    const float coverage = gpu_get_coverage (entries[i].v[0], lengths[0]) *
        gpu_get_coverage (entries[i].v[1], lengths[1]);

    GPU_UNROLL
    for (int c = 0; c < GPU_MAX_COMPONENTS; c++)
      quad.v[c][i] =
          coverage == 1 ? quad.v[c][i] : gpu_mix (args->outside[c], quad.v[c][i], coverage);
  }
  return quad;
}

GPU_FUNCTION void
gpu_warp (const GpuWarpArgs *args, int block_x, int block_y, GpuFloat4 *shared, GpuSourceKind kind,
    int has_ops)
{
  GPU_FOR_EACH_QUAD (x, y, &args->sampled.job, block_x, block_y)
    gpu_finish_quad (&args->sampled, has_ops ? GPU_CELL_HAS_OPS : GPU_CELL_IS_CONVERTED, x, y,
        gpu_warp_quad (args, gpu_get_source (&args->sampled, kind), x, y));
}

#define GPU_WARP_KERNELS(K) \
  K (any, 6, GPU_SOURCE_ANY, 0) \
  K (any_ops, 5, GPU_SOURCE_ANY, 1) \
  K (bytes, 8, GPU_SOURCE_BYTES, 0) \
  K (bytes_ops, 6, GPU_SOURCE_BYTES, 1) \
  K (semi8, 10, GPU_SOURCE_SEMI_PLANAR, 0)
