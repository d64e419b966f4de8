/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Undistortion, perspective and remapping, as OpenCV defines them. This works out where each output
 * pixel comes from, in double precision and only when those settings change. warp.h samples each
 * frame there, once however many of the three are set. */
#pragma once

#include "sampled.h"

/* OpenCV's two models of a lens. Their numbers are in its order, and fx is 0 for no lens. */
typedef struct {
  double fx, fy, cx, cy, k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4;
} GpuLens;

typedef struct {
  double fx, fy, cx, cy, k1, k2, k3, k4;
} GpuFisheye;

typedef struct {
  int width, height; /* of the picture before any remapping */
  i64 has_perspective;
  double perspective[9]; /* from destination to source */
  GpuLens lens;
  GpuFisheye fisheye;
} GpuWarp;

GPU_FUNCTION void
gpu_distort (const GpuLens *l, double *x, double *y)
{
  const double u = (*x - l->cx) / l->fx, v = (*y - l->cy) / l->fy, r2 = u * u + v * v;
  const double radial = (1 + r2 * (l->k1 + r2 * (l->k2 + r2 * l->k3))) /
      (1 + r2 * (l->k4 + r2 * (l->k5 + r2 * l->k6)));
  const double across = 2 * l->p1 * u * v + l->p2 * (r2 + 2 * u * u) + r2 * (l->s1 + r2 * l->s2);
  const double down = l->p1 * (r2 + 2 * v * v) + 2 * l->p2 * u * v + r2 * (l->s3 + r2 * l->s4);

  *x = l->cx + l->fx * (u * radial + across);
  *y = l->cy + l->fy * (v * radial + down);
}

GPU_FUNCTION void
gpu_distort_fisheye (const GpuFisheye *l, double *x, double *y)
{
  const double u = (*x - l->cx) / l->fx, v = (*y - l->cy) / l->fy;
  const double r = gpu_hypot_double (u, v), angle = gpu_atan_double (r), a2 = angle * angle;
  const double bent = angle * (1 + a2 * (l->k1 + a2 * (l->k2 + a2 * (l->k3 + a2 * l->k4))));
  const double radial = r > 0 ? bent / r : 1;

  *x = l->cx + l->fx * u * radial;
  *y = l->cy + l->fy * v * radial;
}

/* Whether any of the picture shows at this position. Not if it is no number. */
GPU_FUNCTION int
gpu_warp_reaches (const GpuWarp *warp, double x, double y)
{
  return x > -1 && x < warp->width && y > -1 && y < warp->height;
}

/* Takes a position back through the perspective and the lenses, with pixel centres at whole
 * numbers. Stops as soon as it is outside the picture. */
GPU_FUNCTION void
gpu_warp_back (const GpuWarp *warp, double *x, double *y)
{
  if (warp->has_perspective && gpu_warp_reaches (warp, *x, *y)) {
    const double *m = warp->perspective;
    const double u = *x, v = *y, w = m[6] * u + m[7] * v + m[8];

    *x = (m[0] * u + m[1] * v + m[2]) / w;
    *y = (m[3] * u + m[4] * v + m[5]) / w;
  }
  if (warp->fisheye.fx != 0 && gpu_warp_reaches (warp, *x, *y))
    gpu_distort_fisheye (&warp->fisheye, x, y);
  if (warp->lens.fx != 0 && gpu_warp_reaches (warp, *x, *y))
    gpu_distort (&warp->lens, x, y);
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
