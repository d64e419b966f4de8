/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Undistortion, perspective and remapping, as OpenCV defines them. This works out where each output
 * pixel comes from, in double precision and only when those settings change. warp.h samples each
 * frame there, once however many of the three are set. */
#pragma once

#include "sampled.h"

typedef struct {
  int width, height; /* of the picture before any remapping */
  int has_perspective, has_lens;
  double perspective[9]; /* from destination to source */
  double fx, fy, cx, cy, k1, k2, p1, p2, k3;
} GpuWarp;

/* Whether any of the picture shows at this position. Not if it is no number. */
GPU_FUNCTION int
gpu_warp_reaches (const GpuWarp *warp, double x, double y)
{
  return x > -1 && x < warp->width && y > -1 && y < warp->height;
}

/* Takes a position back through the perspective and the lens, with pixel centres at whole numbers.
 * Stops as soon as it is outside the picture. */
GPU_FUNCTION void
gpu_warp_back (const GpuWarp *warp, double *x, double *y)
{
  if (warp->has_perspective && gpu_warp_reaches (warp, *x, *y)) {
    const double *m = warp->perspective;
    const double u = *x, v = *y, w = m[6] * u + m[7] * v + m[8];

    *x = (m[0] * u + m[1] * v + m[2]) / w;
    *y = (m[3] * u + m[4] * v + m[5]) / w;
  }
  if (warp->has_lens && gpu_warp_reaches (warp, *x, *y)) {
    const double u = (*x - warp->cx) / warp->fx, v = (*y - warp->cy) / warp->fy;
    const double r2 = u * u + v * v;
    const double radial = 1 + r2 * (warp->k1 + r2 * (warp->k2 + r2 * warp->k3));

    *x = warp->cx + warp->fx * (u * radial + 2 * warp->p1 * u * v + warp->p2 * (r2 + 2 * u * u));
    *y = warp->cy + warp->fy * (v * radial + warp->p1 * (r2 + 2 * v * v) + 2 * warp->p2 * u * v);
  }
}

typedef struct {
  const void *remap; /* the user's map, or NULL */
  GpuWord2 *entries;
  int remap_size; /* of one of its numbers */
  int width, height, pitch;
  GpuWarp warp;
} GpuMapArgs;

/* A block makes part of a row. Entries are positions plus one pixel, so that none is negative, and
 * zeros where nothing of the picture shows. */
GPU_FUNCTION void
gpu_map (const GpuMapArgs *args, int block_x, int y, GpuFloat4 *shared, int has_remap)
{
  GPU_FOR_ALL (i, gpu_min (GPU_THREADS, args->pitch - block_x * GPU_THREADS)) {
    const int x = block_x * GPU_THREADS + i;
    const i64 at = 2 * ((i64) y * args->width + gpu_min (x, args->width - 1));
    GpuWord2 entry = { { 0, 0 } };
    double u = x, v = y;

    if (has_remap) {
      const double *doubles = (const double *) args->remap;
      const float *floats = (const float *) args->remap;

      u = args->remap_size == 8 ? doubles[at] : floats[at];
      v = args->remap_size == 8 ? doubles[at + 1] : floats[at + 1];
    }
    gpu_warp_back (&args->warp, &u, &v);
    if (gpu_warp_reaches (&args->warp, u, v)) {
      entry.v[0] = (u32) ((u + 1) * GPU_ONE_PIXEL + 0.5);
      entry.v[1] = (u32) ((v + 1) * GPU_ONE_PIXEL + 0.5);
    }
    args->entries[(i64) y * args->pitch + x] = entry;
  }
}

#define GPU_MAP_KERNELS(K) \
  K (computed, 4, 0) \
  K (remapped, 4, 1)
