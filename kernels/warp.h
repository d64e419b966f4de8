/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Samples a picture at the positions in a map that map.h has made. */
#pragma once

#include "sampled.h"

/* With no colour operations, the sampler's matrix leads straight to the target's codes. */
typedef struct {
  GpuSampledArgs sampled;
  const GpuWord2 *map;
  int map_pitch;                     /* in entries; a multiple of four */
  float outside[GPU_MAX_COMPONENTS]; /* after that matrix */
} GpuWarpArgs;

/* How far an entry is from where the picture has faded to nothing, a pixel outside it. */
GPU_FUNCTION int
gpu_get_depth (u32 entry, int length)
{
  return gpu_min ((int) entry, (length + 1) * GPU_ONE_PIXEL - (int) entry);
}

GPU_FUNCTION GpuQuad
gpu_warp_quad (const GpuWarpArgs *args, const GpuSampledJob *job, int is_bytes, int x, int y)
{
  const GpuSampler *sampler = &job->sampler;
  const GpuWord4 *at =
      (const GpuWord4 *) (args->map + (i64) (y * job->n_fields + job->field) * args->map_pitch + x);
  const GpuWord4 entries[] = { gpu_read_only (at), gpu_read_only (at + 1) };
  int depths[4][2], least = GPU_ONE_PIXEL;
  GpuQuad quad;

  GPU_UNROLL
  for (int i = 0; i < 4; i++) {
    const u32 u = entries[i / 2].v[2 * i % 4], v = entries[i / 2].v[2 * i % 4 + 1];

    gpu_set_pixel (&quad, i,
        gpu_sample (job->job.channels, sampler, is_bytes, (int) u - GPU_ONE_PIXEL,
            (int) v - GPU_ONE_PIXEL));
    depths[i][0] = gpu_get_depth (u, sampler->width);
    depths[i][1] = gpu_get_depth (v, sampler->height);
    least = gpu_min (least, gpu_min (depths[i][0], depths[i][1]));
  }
  quad = gpu_transform (&sampler->to_rgb, quad);
  if (least == GPU_ONE_PIXEL)
    return quad;

  GPU_UNROLL
  for (int i = 0; i < 4; i++) {
    const float coverage = gpu_saturate ((float) depths[i][0] * (1.0f / GPU_ONE_PIXEL)) *
        gpu_saturate ((float) depths[i][1] * (1.0f / GPU_ONE_PIXEL));

    GPU_UNROLL
    for (int c = 0; c < GPU_MAX_COMPONENTS; c++)
      quad.v[c][i] = gpu_mix (args->outside[c], quad.v[c][i], coverage);
  }
  return quad;
}

GPU_FUNCTION void
gpu_warp (
    const GpuWarpArgs *args, int block_x, int block_y, GpuFloat4 *shared, int is_bytes, int has_ops)
{
  GPU_FIND_JOB (index, args->sampled.jobs, block_y);
  const GpuSampledJob *job = &args->sampled.jobs[index];
  const GpuTarget *target = &job->job.target;

  GPU_FOR_EACH_QUAD (x, y, target, block_x, block_y) {
    const GpuQuad quad = gpu_warp_quad (args, job, is_bytes, x, y);
    const GpuSpan span = { x, y, 4, 0, target->right };

    if (has_ops)
      gpu_finish_quad (&args->sampled.ops, &job->job, x, y, quad);
    else
      gpu_store (target, GPU_ALL_COMPONENTS, span, quad);
  }
}

#define GPU_WARP_KERNELS(K) \
  K (words, 6, 0, 0) \
  K (words_ops, 5, 0, 1) \
  K (bytes, 8, 1, 0) \
  K (bytes_ops, 5, 1, 1)
