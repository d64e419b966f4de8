/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the two general kernels share. They take any format to any other, through separable filters.
 * Each input component is resampled once, straight from its own samples to those of the output
 * components that depend on it. */
#pragma once

#include "sink.h"

#define GPU_MAX_GRIDS 2

/* The samples of one resolution in the output: all pixels, or subsampled chroma. */
typedef struct {
  int width, height;
  int sub_x, sub_y;
  int left, top, right, bottom; /* the picture; the rest is border */
  int outputs;                  /* a mask of the output components that lie on this grid */
  GpuAxis x[GPU_MAX_COMPONENTS], y[GPU_MAX_COMPONENTS]; /* for each input; no taps if not needed */
} GpuGrid;

typedef struct {
  GpuBindings bound;
  GpuComponent inputs[GPU_MAX_COMPONENTS];
  GpuTurn turn; /* grids lie as the input does, and are turned as they are stored */
  int n_grids;
  GpuGrid grids[GPU_MAX_GRIDS];
  GpuSink sink;
} GpuGridArgs;

GPU_FUNCTION int
gpu_is_inside (const GpuGrid *grid, int x, int y)
{
  return x >= grid->left && x < grid->right && y >= grid->top && y < grid->bottom;
}

/* @p has been shaded. */
GPU_FUNCTION void
gpu_store_on_grid (const GpuGridArgs *args, const GpuGrid *grid, int x, int y, GpuFloat4 p)
{
  const int flipped_x = args->turn.flip_x ? grid->width - 1 - x : x;
  const int flipped_y = args->turn.flip_y ? grid->height - 1 - y : y;

  gpu_store (&args->bound, &args->sink, grid->outputs, args->turn.transpose ? flipped_y : flipped_x,
      args->turn.transpose ? flipped_x : flipped_y, p, gpu_is_inside (grid, x, y));
}
