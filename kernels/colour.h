/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The end of every pass: the colour operations that are fused into it, the matrix, and the store. */
#pragma once

#include "light.h"
#include "lut.h"
#include "store.h"

/* The operations on single pixels that no matrix can express. Each has the matrix that gives it
 * R'G'B' and alpha from 0 to 1. All jobs of a launch share them. */
typedef struct {
  int has_light, has_lut;
  GpuMatrix before_light;
  GpuLight light;
  GpuMatrix before_lut;
  GpuLut lut;
  const GpuFloat4 *entries;
} GpuColourOps;

/* How many jobs of this type fit into a launch, after the colour operations. */
#define GPU_MAX_JOBS(Job) ((GPU_MAX_ARGS_SIZE - sizeof (GpuColourOps)) / sizeof (Job))

/* Finishes the four pixels from (@x, @y) on, for a target with no subsampling. A kernel with no
 * colour operations gives NULL for @ops. */
GPU_FUNCTION void
gpu_finish_quad (const GpuColourOps *ops, const GpuJob *job, int x, int y, GpuQuad quad)
{
  const GpuSpan span = { x, y, 4, job->target.left, job->target.right };

  if ((u32) y >= (u32) job->target.bottom)
    return;
  if (ops && ops->has_light)
    quad = gpu_convert_light (&ops->light, gpu_transform (&ops->before_light, quad));
  if (ops && ops->has_lut)
    quad = gpu_look_up (&ops->lut, ops->entries, gpu_transform (&ops->before_lut, quad));
  gpu_store (&job->target, GPU_ALL_COMPONENTS, span, gpu_transform (&job->matrix, quad));
}

/* Finishes four rows that lie @advance apart. The rows take turns in the first, so that there is
 * one copy of the code and yet they all stay in registers. */
GPU_FUNCTION void
gpu_finish_cell (
    const GpuColourOps *ops, const GpuJob *job, int x, int y, int advance, GpuQuad *cell)
{
  GPU_NO_UNROLL
  for (int r = 0; r < 4; r++) {
    gpu_finish_quad (ops, job, x, y + r * advance, cell[0]);
    GPU_UNROLL
    for (int k = 0; k < 3; k++)
      cell[k] = cell[k + 1];
  }
}
