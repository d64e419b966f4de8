/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* v210 has the samples of UYVY, with ten bits each and three to a word. The other kernels see them
 * with two bytes each, so these two come first and last. */
#pragma once

#include "sample.h"

typedef struct {
  GpuBindings bound;
  int n_words, height;
  int n_samples; /* in a row; the rest of its words is padding */
} GpuV210Args;

GPU_FUNCTION void
gpu_unpack_v210 (const GpuV210Args *args, int block_x, int block_y)
{
  GPU_FOR_EACH_PIXEL (x, y, block_x, block_y, args->n_words, args->height) {
    const u32 word = gpu_load_bytes (gpu_row (&args->bound.src, 0, y) + (i64) 4 * x, 4);
    GpuHalfWord *samples = (GpuHalfWord *) gpu_row (&args->bound.dst, 0, y);

    GPU_UNROLL
    for (int k = 0; k < 3; k++) {
      if (3 * x + k < args->n_samples)
        samples[3 * x + k].v = word >> 10 * k & 0x3ff;
    }
  }
}

GPU_FUNCTION void
gpu_pack_v210 (const GpuV210Args *args, int block_x, int block_y)
{
  GPU_FOR_EACH_PIXEL (x, y, block_x, block_y, args->n_words, args->height) {
    const GpuHalfWord *samples = (const GpuHalfWord *) gpu_row (&args->bound.src, 0, y);
    u32 word = 0;

    GPU_UNROLL
    for (int k = 0; k < 3; k++) {
      if (3 * x + k < args->n_samples)
        word |= (u32) samples[3 * x + k].v << 10 * k;
    }
    ((GpuWord *) gpu_row (&args->bound.dst, 0, y))[x].v = word;
  }
}
