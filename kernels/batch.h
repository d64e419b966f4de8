/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The commonest variants of the separable skeleton again, with room for the jobs of many inputs. A
 * launch takes longer the larger its argument is, so a single input does not use these. */
#pragma once

#include "separable.h"

/* The build sets GPU_BATCH_JOBS, since only CUDA 12.1 and later take an argument this large. */
typedef struct {
  GpuConversion conversion;
  GpuSeparableJob jobs[GPU_BATCH_JOBS];
} GpuBatchArgs;

#define gpu_batch(args, ...) gpu_separable_jobs (&(args)->conversion, (args)->jobs, __VA_ARGS__)

/* Each has the name of its counterpart in separable.h. */
#define GPU_BATCH_KERNELS(K) \
  K (planes_planar8, 6, GPU_SEPARABLE_PLANES, GPU_READ_BYTES, GPU_READ_BYTES) \
  K (planes_semi8, 6, GPU_SEPARABLE_PLANES, GPU_READ_BYTES, GPU_READ_BYTE_PAIRS_STEP_2) \
  K (pixels_semi8, 5, GPU_SEPARABLE_PIXELS, GPU_READ_BYTES, GPU_READ_BYTE_PAIRS_STEP_2)
