/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A bilateral filter over 5x5 pixels, with the picture's edges repeated. */
#pragma once

#include "sink.h"

#define GPU_DENOISE_RADIUS 2

/* Each factor times a squared distance is the log2 of a weight. */
typedef struct {
  GpuBindings bound;
  int width, height;
  float across, down, colour;
  GpuSink sink;
} GpuDenoiseArgs;

GPU_FUNCTION void
gpu_denoise (const GpuDenoiseArgs *args, int block_x, int block_y)
{
  GPU_FOR_EACH_PIXEL (x, y, block_x, block_y, args->width, args->height) {
    const GpuFloat4 centre = gpu_float_row (&args->bound.src, y)[x];
    GpuFloat4 sum = { { 0, 0, 0, 0 } }, mean = sum;
    float total = 0;

    for (int j = -GPU_DENOISE_RADIUS; j <= GPU_DENOISE_RADIUS; j++) {
      const GpuFloat4 *row =
          gpu_float_row (&args->bound.src, gpu_clamp (y + j, 0, args->height - 1));

      GPU_UNROLL
      for (int i = -GPU_DENOISE_RADIUS; i <= GPU_DENOISE_RADIUS; i++) {
        const GpuFloat4 p = row[gpu_clamp (x + i, 0, args->width - 1)];
        const float r = p.v[0] - centre.v[0], g = p.v[1] - centre.v[1], b = p.v[2] - centre.v[2];
        const float weight = gpu_exp2 (args->across * (float) (i * i) +
            args->down * (float) (j * j) + args->colour * (r * r + g * g + b * b));

        gpu_accumulate (&sum, weight, p);
        total += weight;
      }
    }
    gpu_accumulate (&mean, gpu_divide (1.0f, total), sum);
    gpu_emit (&args->bound, &args->sink, x, y, mean);
  }
}
