/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The commonest variants of the separable skeleton again, with room for the jobs of many inputs. A
 * launch takes longer the larger its argument is, so a single input does not use these. */
#pragma once

#include "separable.h"

/* The build sets GPU_BATCH_JOBS, since only CUDA 12.1 and later take an argument this large. */
typedef struct {
  GpuConversion conversion;
  GpuSeparableJob jobs[GPU_BATCH_JOBS];
  u32 first_rows[32]; /* of each job in the grid, and 0 after the last */
} GpuBatchArgs;

/* A walk through the jobs themselves would miss the constant cache at each step. */
GPU_FUNCTION void
gpu_batch (const GpuBatchArgs *args, int block_x, int block_y, GpuFloat4 *shared,
    GpuSeparableKind kind, GpuReader luma, GpuReader chroma)
{
  const GpuSeparableClass k = { kind, luma, chroma };
  int index = 0;

  GPU_UNROLL
  for (int step = 16; step > 0; step /= 2)
    index += args->first_rows[index + step] - 1u < (u32) block_y ? step : 0;
  gpu_separable_job (
      &args->conversion, &args->jobs[index], block_x, block_y - args->first_rows[index], shared, k);
}

/* Each has the name of its counterpart in separable.h. */
#define GPU_BATCH_KERNELS(K) \
  K (planes_planar8, 6, GPU_SEPARABLE_PLANES, GPU_READ_BYTES, GPU_READ_BYTES) \
  K (planes_semi8, 5, GPU_SEPARABLE_PLANES, GPU_READ_BYTES, GPU_READ_BYTE_PAIRS_STEP_2) \
  K (pixels_planar8, 5, GPU_SEPARABLE_PIXELS, GPU_READ_BYTES, GPU_READ_BYTES) \
  K (pixels_semi8, 5, GPU_SEPARABLE_PIXELS, GPU_READ_BYTES, GPU_READ_BYTE_PAIRS_STEP_2) \
  K (pixels, 4, GPU_SEPARABLE_PIXELS, GPU_READ_ANY, GPU_READ_ANY)
