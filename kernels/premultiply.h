/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Multiplies colours by their alpha, or divides them by it again. */
#pragma once

#include "sampled.h"

/* Less alpha than this is only rounding, and has no colour. */
#define GPU_LEAST_ALPHA 1e-6f

typedef struct {
  GpuSampledArgs sampled;
  int divides;
} GpuPremultiplyArgs;

GPU_FUNCTION void
gpu_premultiply (
    const GpuPremultiplyArgs *args, int block_x, int block_y, GpuFloat4 *shared, int is_bytes)
{
  GPU_FIND_JOB (index, args->sampled.jobs, block_y);
  const GpuSampledJob *job = &args->sampled.jobs[index];

  GPU_FOR_EACH_QUAD (x, y, &job->job.target, block_x, block_y) {
    GpuQuad quad;

    GPU_UNROLL
    for (int i = 0; i < 4; i++)
      gpu_set_pixel (
          &quad, i, gpu_read_pixel (job->job.channels, &job->sampler, is_bytes, x + i, y));
    quad = gpu_transform (&job->sampler.to_rgb, quad);

    GPU_UNROLL
    for (int n = 0; n < 12; n++) {
      const float colour = quad.v[n / 4][n % 4], alpha = quad.v[GPU_ALPHA][n % 4];

      if (!args->divides)
        quad.v[n / 4][n % 4] = colour * alpha;
      else
        quad.v[n / 4][n % 4] = alpha > GPU_LEAST_ALPHA ? gpu_saturate (colour / alpha) : 0;
    }
    gpu_finish_quad (&args->sampled.ops, &job->job, x, y, quad);
  }
}

#define GPU_PREMULTIPLY_KERNELS(K) \
  K (words, 6, 0) \
  K (bytes, 6, 1)
