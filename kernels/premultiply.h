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
    const GpuPremultiplyArgs *args, int block_x, int block_y, GpuFloat4 *shared, GpuSourceKind kind)
{
  const GpuSampledArgs *sampled = &args->sampled;

  GPU_FOR_EACH_QUAD (x, y, &sampled->job, block_x, block_y) {
    GpuQuad quad;

    GPU_UNROLL
    for (int i = 0; i < 4; i++)
      gpu_set_pixel (&quad, i, gpu_read_pixel (gpu_get_source (sampled, kind), x + i, y, 0));
    quad = gpu_transform (&sampled->sampler.to_rgb, quad);

    GPU_UNROLL
    for (int n = 0; n < 12; n++) {
      const float colour = quad.v[n / 4][n % 4], alpha = quad.v[GPU_ALPHA][n % 4];

      if (!args->divides)
        quad.v[n / 4][n % 4] = colour * alpha;
      else
        quad.v[n / 4][n % 4] = alpha > GPU_LEAST_ALPHA ? gpu_saturate (colour / alpha) : 0;
    }

    /* This drops the last bits, so that the mean of opaque and transparent is exactly a half. */
    GPU_UNROLL
    for (int i = 0; i < 4 && args->divides; i++)
      quad.v[GPU_ALPHA][i] = quad.v[GPU_ALPHA][i] + 4 - 4;
    gpu_finish_quad (sampled, GPU_CELL_HAS_OPS, x, y, quad);
  }
}

#define GPU_PREMULTIPLY_KERNELS(K) \
  K (any, 6, GPU_SOURCE_ANY) \
  K (bytes, 6, GPU_SOURCE_BYTES)
