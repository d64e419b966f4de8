/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The end of every pass: the colour operations that are fused into it, the matrix, and the store.
 */
#pragma once

#include "light.h"
#include "lut.h"
#include "store.h"

/* The operations on single pixels that no matrix can express. Each has the matrix that gives it
 * R'G'B' from 0 to 1. They leave alpha alone. */
typedef struct {
  int has_light, has_lut;
  GpuMatrix before_light;
  GpuLight light;
  GpuMatrix before_lut;
  GpuLut lut;
} GpuColourOps;

/* The start of every kernel's argument, which all its jobs share. */
typedef struct {
  GpuChannel channels[GPU_MAX_COMPONENTS];
  GpuMatrix matrix; /* gives the target's values */
  GpuTarget target;
  GpuColourOps ops;
  int is_diagonal;          /* the matrix keeps the components apart */
  const GpuFloat4 *entries; /* of the colour table */
} GpuConversion;

/* How many jobs of this type fit into a launch. */
#define GPU_MAX_JOBS(Job) ((GPU_MAX_ARGS_SIZE - sizeof (GpuConversion) - 8) / sizeof (Job))

/* What a kernel knows of a cell as it is compiled. */
typedef enum {
  GPU_CELL_HAS_OPS = 1 << 0,
  GPU_CELL_IS_YUV = 1 << 1,
  GPU_CELL_IS_CONVERTED = 1 << 2,
  GPU_CELL_WITHOUT_LUMA = 1 << 3, /* and without alpha; chroma does not depend on them */
  GPU_CELL_WITHOUT_CHROMA = 1 << 4,
  GPU_CELL_MAY_BE_DIAGONAL = 1 << 5, /* the matrix often is, as from RGB to RGB */
} GpuCellFlags;

/* The rows take turns in the first, so that there is one copy of the code and yet they all stay in
 * registers. */
GPU_FUNCTION void
gpu_run_ops (const GpuConversion *conversion, int n_rows, GpuQuad *cell)
{
  const GpuColourOps *ops = &conversion->ops;

  GPU_NO_UNROLL
  for (int r = 0; r < n_rows; r++) {
    GpuQuad quad = cell[0];

    if (ops->has_light)
      quad = gpu_convert_light (&ops->light, gpu_transform (&ops->before_light, quad));
    if (ops->has_lut)
      quad = gpu_look_up (&ops->lut, conversion->entries, gpu_transform (&ops->before_lut, quad));
    GPU_UNROLL
    for (int k = 0; k < n_rows; k++) {
      GPU_UNROLL
      for (int n = 0; n < 12; n++)
        cell[k].v[n / 4][n % 4] = (k + 1 < n_rows ? cell[k + 1] : quad).v[n / 4][n % 4];
    }
  }
}

GPU_FUNCTION GpuQuad
gpu_convert (const GpuMatrix *matrix, int flags, GpuQuad quad)
{
  if (flags & GPU_CELL_IS_CONVERTED)
    return quad;
  if (flags & (GPU_CELL_WITHOUT_LUMA | GPU_CELL_WITHOUT_CHROMA))
    return gpu_transform_planes (matrix, quad);
  return gpu_transform_with (matrix, flags != GPU_CELL_IS_YUV, quad);
}

/* Finishes a cell whose components have one resolution. */
GPU_FUNCTION void
gpu_finish (
    const GpuConversion *conversion, const GpuJob *job, int flags, GpuArea area, GpuQuad *cell)
{
  const GpuTarget *target = &conversion->target;
  const int components = (flags & GPU_CELL_WITHOUT_LUMA ? 0 : GPU_LUMA_AND_ALPHA) |
      (flags & GPU_CELL_WITHOUT_CHROMA ? 0 : GPU_CHROMA);

  if (flags & GPU_CELL_HAS_OPS)
    gpu_run_ops (conversion, area.height, cell);

  if (target->float_size) {
    GPU_UNROLL
    for (int r = 0; r < area.height; r++)
      cell[r] = gpu_convert (&conversion->matrix, flags, cell[r]);
    if (target->float_size == 4)
      gpu_store_floats (target, job->out, components, 4, area, cell);
    else
      gpu_store_floats (target, job->out, components & GPU_COLOUR, 2, area, cell);
    return;
  }

  if (flags & GPU_CELL_MAY_BE_DIAGONAL && conversion->is_diagonal) {
    GPU_UNROLL
    for (int r = 0; r < area.height; r++)
      cell[r] = gpu_clip (gpu_transform_diagonal (&conversion->matrix, cell[r]));
  } else {
    GPU_UNROLL
    for (int r = 0; r < area.height; r++)
      cell[r] = gpu_clip (gpu_convert (&conversion->matrix, flags, cell[r]));
  }
  gpu_store (target, job->out, components, area, cell);
}
